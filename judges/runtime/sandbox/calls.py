"""Carries out the model calls that a child asks for."""

import os
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from judges.runtime import limits
from judges.runtime.sandbox.messages import ModelCall
from judges.runtime.sandbox.process import Lost
from judges.runtime.types import NO_PROVIDER, ModelError, Models


class Calls:
    def __init__(self, models: Models | None) -> None:
        self._models = models
        self._threads = ThreadPoolExecutor(limits.MODEL_CALLS_AT_ONCE, thread_name_prefix="model-call")
        self._made: Counter[int] = Counter()
        self.waiting: list[Future[dict[str, Any]]] = []
        self.doorbell, self._button = os.pipe()

    def start(self, call: ModelCall) -> None:
        self._made[call.unit] += 1
        if self._made[call.unit] > limits.MODEL_CALLS_PER_UNIT:
            reason = f"The evaluator made more than {limits.MODEL_CALLS_PER_UNIT} model calls for one unit."
            raise Lost(reason, call.unit)
        answer = self._threads.submit(self._answer, call)
        self.waiting.append(answer)
        answer.add_done_callback(lambda _: os.write(self._button, b"."))

    def answers(self) -> list[dict[str, Any]]:
        """Call once the doorbell has rung. Raises Halt if a call did."""
        os.read(self.doorbell, 2**16)
        done = [call for call in self.waiting if call.done()]
        self.waiting = [call for call in self.waiting if call not in done]
        return [call.result() for call in done]

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        os.close(self.doorbell)
        os.close(self._button)

    def _answer(self, call: ModelCall) -> dict[str, Any]:
        try:
            if self._models is None:
                raise ModelError(NO_PROVIDER)
            if call.texts is not None:
                return {"answer": call.number, "value": self._models.embed(call.texts)}
            text = self._models.llm(call.prompt, system=call.system, level=call.level)
            return {"answer": call.number, "value": text}
        except ModelError as error:
            return {"answer": call.number, "error": str(error)}
