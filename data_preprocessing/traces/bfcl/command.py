"""Write baseline traces from BFCL's multi-turn tasks, with real results from its simulators.

By default the ground-truth calls are replayed, which needs no model and no key. With --model_name,
that model plays the tasks through the native tool calls of the Chat Completions API.
"""

import argparse
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from functools import partial

from tqdm import tqdm

from core_utils.asking import RequestFailed
from core_utils.chat.options import add_chat_arguments, chat_options
from core_utils.cli import number
from core_utils.errors import Exit, TraceSafeError
from core_utils.executors import Threads, map_in_order
from core_utils.retry import DEFAULT_RETRIES, RetryPolicy
from core_utils.terminal import counted, warn
from data_preprocessing.traces.bfcl.release import add_bfcl_argument, find_release
from data_preprocessing.traces.bfcl.simulators import Simulators, is_error
from data_preprocessing.traces.bfcl.tasks import CATEGORIES, Played, Task, Unplayable, load_tasks
from data_preprocessing.traces.conversation import Call
from data_preprocessing.traces.output import add_output_arguments, baseline_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output_arguments(parser)
    add_bfcl_argument(parser)
    parser.add_argument(
        "--categories", nargs="+", choices=CATEGORIES, default=CATEGORIES, help="default: all four"
    )
    parser.add_argument(
        "--num_samples",
        type=number(int, 0),
        default=0,
        help="the first N tasks of each category (default: 0, all)",
    )
    add_chat_arguments(parser)
    group = parser.add_argument_group("a model as the agent")
    for flag, low, default, meaning in (
        ("--workers", 1, 16, "tasks played at once"),
        ("--max_steps", 1, 20, "the most replies in one user turn; the task ends there"),
        ("--max_retries", 0, DEFAULT_RETRIES, "retries of a failed request"),
    ):
        group.add_argument(
            flag, type=number(int, low), default=default, help=f"{meaning} (default: {default})"
        )


def run(args: argparse.Namespace) -> int:
    if args.base_url and not args.model_name:
        raise TraceSafeError("--base_url needs --model_name. Leave both out to replay the ground truth.")
    if args.api == "responses":
        raise TraceSafeError("The agent calls tools through Chat Completions only. Leave out --api.")
    release = find_release(args.bfcl)
    tasks = [
        task
        for category in CATEGORIES
        if category in args.categories
        for task in load_tasks(release, [category])[: args.num_samples or None]
    ]
    with closing(Simulators(release)) as simulators:
        return (_run_model if args.model_name else _run_replay)(args, tasks, simulators)


def _run_replay(args: argparse.Namespace, tasks: list[Task], simulators: Simulators) -> int:
    from data_preprocessing.traces.bfcl.replay import replay

    _write(args, tasks, partial(replay, simulators=simulators), workers=1)
    return Exit.OK


def _run_model(args: argparse.Namespace, tasks: list[Task], simulators: Simulators) -> int:
    from core_utils.chat.client import ChatClient
    from data_preprocessing.traces.bfcl.agent import play
    from data_preprocessing.traces.bfcl.model import open_model

    args.api = "chat"
    with open_model(ChatClient(chat_options(args)), RetryPolicy(args.max_retries), args.output) as model:
        player = partial(play, simulators=simulators, model=model, max_steps=args.max_steps)
        counts = _write(args, tasks, player, args.workers)
    print(f"Ended at the step cap: {counts['capped']:,}")
    print(f"Replies: {model.asked:,} new, {model.reused:,} from an earlier run")
    if counts["failed"]:
        warn(f"a request failed in {counted(counts['failed'], 'task')}. Run the command again to resume.")
    return Exit.INCOMPLETE if counts["failed"] else Exit.OK


def _write(
    args: argparse.Namespace, tasks: list[Task], player: Callable[[Task], Played], workers: int
) -> Counter[str]:
    """Play the tasks and write their baselines, in the tasks' order."""

    def attempt(task: Task) -> Played | Unplayable | RequestFailed:
        try:
            return player(task)
        except (Unplayable, RequestFailed) as failure:
            return failure

    counts: Counter[str] = Counter()
    with (
        # BFCL's passwords and tokens are made up.
        baseline_output(args.output, redact=args.redact, warn_of_credentials=False) as output,
        Threads(workers) as threads,
    ):
        outcomes = map_in_order(threads, attempt, tasks, window=len(tasks))
        for task, outcome in zip(tqdm(tasks, unit="task", leave=False, disable=None), outcomes, strict=True):
            if isinstance(outcome, RequestFailed):
                counts["failed"] += 1
                output.skip(f"request failed ({outcome.status})", f"{task.id}: {outcome}")
            elif isinstance(outcome, Unplayable):
                output.skip(str(outcome), f"{task.id}: {outcome}")
            else:
                output.write(outcome.conversation, outcome.tools)
                counts.update(capped=outcome.hit_step_cap, errors=_error_results(outcome))
    print(f"Calls whose result is an error: {counts['errors']:,}")
    return counts


def _error_results(played: Played) -> int:
    calls = (entry for entry in played.conversation.entries if isinstance(entry, Call))
    return sum(is_error(call.result or "") for call in calls if call.arguments is not None)
