"""Evaluate an LLM as the judge of agent traces, through an OpenAI-compatible server."""

import argparse

from core_utils.chat.options import add_chat_arguments, chat_options
from core_utils.taxonomy import SETTINGS
from core_utils.trace_task import TraceTask
from evaluation.commands.running import add_protocol_argument, add_run_arguments, run_evaluation
from evaluation.llm.judge import LlmJudge
from evaluation.templates import Prompts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_chat_arguments(parser, default_model="gpt-oss-120b")
    add_protocol_argument(parser)
    add_run_arguments(parser, SETTINGS, "all four")
    parser.add_argument(
        "--reuse_answers", action="store_true", help="send identical prompts once, and share the reply"
    )


def run(args: argparse.Namespace) -> int:
    judge = LlmJudge(chat_options(args), args.protocol, Prompts(args.prompt_dir))
    judge.reuses_answers = args.reuse_answers
    return run_evaluation(args, TraceTask(args.protocol, judge.shown_fields()), judge, SETTINGS)
