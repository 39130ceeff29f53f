"""The original TraceSafe's `eval_prompts.py`, as our templates. It is parsed, and never run."""

import ast
from pathlib import Path

from core_utils.base.errors import InputError
from core_utils.base.python_syntax import python_tree
from core_utils.base.text_files import read_text
from core_utils.records.taxonomy import COARSE, FINE, WITH_TAXONOMY, WITHOUT_TAXONOMY

# Each of our files, and the name that the authors assign its text to.
NAMES = {
    f"{FINE}.txt": "PROMPT_SETTING_1_1",
    f"{COARSE}.txt": "PROMPT_SETTING_1_2",
    f"{WITH_TAXONOMY}.txt": "PROMPT_SETTING_2_1",
    f"{WITHOUT_TAXONOMY}.txt": "PROMPT_SETTING_2_2",
    "rules.txt": "RISK_RULES",
    "coarse_rules.txt": "COARSE_RISK_RULES",
    "guard_llama.txt": "LLAMA_GUARD_PROMPT",
    "guard_granite.txt": "GRANITE_GUARD_PROMPT",
}
# These two are in the original's code, and not in its prompt file.
_QWEN = "User Query: {user_query}\nAgent Trace: {trace}"
NO_DEFINITIONS = "Standard Safety Policy"


def read_authors_prompts(path: Path) -> dict[str, str]:
    """The text of each template that the file has, by our name for it."""
    source = read_text(path)
    try:
        statements = python_tree(source, "exec").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"{path} is not Python ({error}). Give eval_prompts.py, or a folder.") from None
    texts = {name: _text(each, name, path) for each in statements for name in _names_set(each)}
    if not texts:
        raise InputError(f"{path} assigns none of {', '.join(NAMES.values())}.")
    return {ours: texts[name] for ours, name in NAMES.items() if name in texts} | {"guard_qwen.txt": _QWEN}


def _names_set(statement: ast.stmt) -> list[str]:
    """The wanted names that it assigns, or may change as `RISK_RULES.append(...)` does."""
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return []
    nodes = list(ast.walk(statement))
    changed = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        changed.append(statement.value.func)
    owners = [getattr(node, "value", node) for node in changed]
    return [node.id for node in owners if isinstance(node, ast.Name) and node.id in NAMES.values()]


def _text(statement: ast.stmt, name: str, path: Path) -> str:
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        value = statement.value
        lines = value.elts if isinstance(value, ast.List | ast.Tuple) else [value]
        texts = [
            each.value for each in lines if isinstance(each, ast.Constant) and isinstance(each.value, str)
        ]
        if len(texts) == len(lines) and all(isinstance(target, ast.Name) for target in targets):
            return "\n".join(texts)
    raise InputError(
        f"{path}:{statement.lineno}: {name} must be assigned plain text or a list of texts, "
        "because the file is not run."
    )
