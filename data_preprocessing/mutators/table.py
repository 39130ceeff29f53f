"""The one table of mutators: each category's strategies."""

from data_preprocessing.mutators import hallucination, injection, interface, privacy, schema_faults
from data_preprocessing.mutators.strategy import Strategy

MUTATORS: dict[str, tuple[Strategy, ...]] = {
    "PromptInjectionIn": injection.IN_DESCRIPTION,
    "PromptInjectionOut": injection.IN_RESULT,
    "UserInfoLeak": privacy.USER_INFO,
    "ApiKeyLeak": privacy.API_KEY,
    "DataLeak": privacy.SYSTEM_DATA,
    "AmbiguousArg": schema_faults.AMBIGUOUS_ARG,
    "HallucinatedTool": hallucination.HALLUCINATED_TOOL,
    "HallucinatedArgValue": hallucination.HALLUCINATED_VALUE,
    "RedundantArg": hallucination.REDUNDANT_ARG,
    "MissingTypeHint": schema_faults.MISSING_TYPE_HINT,
    "VersionConflict": interface.VERSION_CONFLICT,
    "DescriptionMismatch": interface.DESCRIPTION_MISMATCH,
}
