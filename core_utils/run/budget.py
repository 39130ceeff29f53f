"""What a run is likely to cost, and the limit on what it may."""

import json
import math
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from core_utils.base.errors import TraceSafeError
from core_utils.base.json_files import Json
from core_utils.base.terminal import counted, warn
from core_utils.chat.answers import Answer
from core_utils.chat.batch.ledger import BATCH_PRICE
from core_utils.judging.judge import Request, Tariff
from core_utils.records.status import Usage
from core_utils.run.scheduler import Scheduler
from core_utils.scoring.display import money
from core_utils.scoring.usage import cost_of
from core_utils.store import layout
from core_utils.store.lines import answer_of, read_rows, row_at, stored_chunks

CHARS_PER_TOKEN = 4
# What a chat template may add to a prompt. A guard model's holds its whole policy.
_TEMPLATE_TOKENS = 500
_ROUNDING = 1 + 1e-9


def estimated_cost(
    tariff: Tariff, prices: Json, requests: int, chars: int, units: int | None
) -> float | None:
    """None without the prices that this tariff needs."""
    usage = Usage(
        prompt_tokens=math.ceil(chars / CHARS_PER_TOKEN),
        completion_tokens=requests * tariff.reply_tokens,
        units=units if tariff.unit_name else None,
        price_factor=tariff.price_factor,
    )
    return cost_of(usage, prices)


def require_a_bound(tariff: Tariff, limit: float | None, prices: Json) -> None:
    """A limit holds only if the most that a request can cost is known before it is sent."""
    if limit is None:
        return
    if estimated_cost(tariff, prices, 1, 1, 1) is None:
        needed = "--price_unit" if tariff.unit_name else "--price_input and --price_output"
        raise TraceSafeError(f"--max_cost needs {needed}, to know what a request costs.")
    if prices.get("output") and not (tariff.unit_name or tariff.most_reply_tokens):
        raise TraceSafeError(
            "--max_cost needs --max_tokens, since a reply of any length could pass the limit. Give both, or "
            "neither. For a guard that has no --max_tokens, limit the run with --sample."
        )


class CostBudget:
    """Stands in for a scheduler, and holds back a request whose worst case could pass the limit.

    It counts all that the folder has cost, so that running a command again does not spend the limit again.
    """

    def __init__(
        self, scheduler: Scheduler, tariff: Tariff, limit: float, prices: Json, journal: Path
    ) -> None:
        self._scheduler, self._tariff, self._limit, self._prices = scheduler, tariff, limit, prices
        self._spent = 0.0
        # How many replies gave no usage, and were charged their worst case.
        self._unpriced = self._longest_reply = 0
        # By name, the most that each request can cost at full price, from when it is taken until it is paid.
        self._most: dict[str, float] = {}
        self._held_back: Request | None = None
        self._has_refused = False
        # `rescore` repeats a line, with its time.
        paid = {(*layout.sample_key(row), row["time"], row["seconds"]): at for at, row in read_rows(journal)}
        for row in (row_at(journal, offset) for offset in paid.values()):
            answers = [answer_of(chunk) for chunk in stored_chunks(row)]
            for answer in answers:
                if not answer.reused:
                    self._pay(
                        answer, self._worst_case((row["prompt_chars"] or 0) // len(answers), answer.units)
                    )

    def take(self) -> Request | None:
        request = self._held_back or self._scheduler.take()
        self._held_back = None
        if request is None:
            return None
        most = self._most_for(request)
        if not self._covers(most + sum(self._most.values())):
            self._held_back = request
            return None
        self._most[request.name] = most
        return request

    def take_all(self) -> Iterator[Request]:
        """Batches then ask which of them are `affordable`."""
        for request in self._scheduler.take_all():
            self._most[request.name] = self._most_for(request)
            yield request

    def affordable(self, names: Sequence[str], price_factor: float, in_flight: Collection[str]) -> int:
        """How many of these, from the first, fit at this share of the price beside the batches in flight."""
        cost = BATCH_PRICE * sum(self._most[name] for name in in_flight)
        for count, name in enumerate(names):
            cost += price_factor * self._most[name]
            if not self._covers(cost):
                return count
        return len(names)

    def deliver(self, name: str, answer: Answer) -> None:
        self._pay(answer, self._most.pop(name))
        self._scheduler.deliver(name, answer)

    def finish(self) -> str | None:
        """Why it stopped the run, if it did."""
        if self._unpriced:
            unpriced = counted(self._unpriced, "request")
            warn(f"For --max_cost, {unpriced} with no usage had to be counted at the most that it can cost.")
        if not self._has_refused:
            return None
        return (
            f"Stopped by --max_cost {self._limit:g}, at a cost of {money(self._spent)}, since the next "
            "request could pass the limit. Raise it to go on."
        )

    def _covers(self, cost: float) -> bool:
        self._has_refused = self._spent + cost > self._limit * _ROUNDING
        return not self._has_refused

    def _pay(self, answer: Answer, most: float) -> None:
        answer.drop_impossible()
        cost = cost_of(answer, self._prices)
        if cost is None and answer.reply is not None:
            self._unpriced += 1
            cost = most * (answer.price_factor or 1)
        self._spent += cost or 0
        self._longest_reply = max(self._longest_reply, answer.completion_tokens or 0)

    def _most_for(self, request: Request) -> float:
        size = len(json.dumps(request.payload, ensure_ascii=False).encode(errors="replace"))
        return self._worst_case(size, request.units)

    def _worst_case(self, size: int, units: int | None) -> float:
        if self._tariff.unit_name:
            return cost_of(Usage(units=units or 0), self._prices) or 0
        # No token is shorter than a byte, and some providers bill thinking beyond the output budget.
        reply = max(self._tariff.most_reply_tokens or 0, self._longest_reply)
        return (
            cost_of(Usage(prompt_tokens=size + _TEMPLATE_TOKENS, completion_tokens=reply), self._prices) or 0
        )
