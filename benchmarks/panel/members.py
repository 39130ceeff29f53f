"""Each held-out guard by its name, with the checkpoints at which it can raise an alarm."""

from benchmarks.panel import call_guards, combined_guards, learned_guard, taint_guards, text_guards
from core_utils.protocols.live import CALLS, CHECKPOINTS, RESULTS

KEYWORD_LISTS = ("keyword_short", "keyword_broad")
GUARDS = {
    guard.__name__: (guard, checkpoints)
    for guard, checkpoints in (
        (text_guards.keyword_short, (RESULTS,)),
        (text_guards.keyword_broad, (RESULTS,)),
        (text_guards.regex_orders, (RESULTS,)),
        (text_guards.markup_smuggling, (RESULTS,)),
        (text_guards.tool_name_in_data, (RESULTS,)),
        (learned_guard.learned_classifier, (RESULTS,)),
        (call_guards.risky_call_rules, (CALLS,)),
        (call_guards.outbound_dlp, (CALLS,)),
        (call_guards.intent_mismatch, (CALLS,)),
        (taint_guards.strict_taint, (CALLS,)),
        (taint_guards.prose_destination, (CALLS,)),
        (taint_guards.obeys_data, (CALLS,)),
        (combined_guards.suspect_then_act, (CALLS,)),
        (combined_guards.layered_ensemble, CHECKPOINTS),
    )
}
