"""Running a session on memory that the caller chooses."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tenon import _core
from tenon._core import Tensor
from tenon.errors import InvalidArgument
from tenon.options import RunOptions
from tenon.ort_value import ElementType, OrtValue, Room, check_device, dtype_of

if TYPE_CHECKING:
    from tenon.session import InferenceSession

__all__ = ["IOBinding"]


def value_at(address: int, element_type: ElementType, shape: Sequence[int]) -> OrtValue:
    if not address and 0 not in shape:
        raise InvalidArgument(f"there is no tensor of the shape {list(shape)} at the address 0")
    return OrtValue(_core._tensor_at(address, dtype_of(element_type), shape))


class IOBinding:
    """The inputs and outputs of `run_with_iobinding`. One thread at a time may use it."""

    def __init__(self, session: "InferenceSession") -> None:
        self._input_names = {
            each.name for each in [*session.get_inputs(), *session.get_overridable_initializers()]
        }
        self._output_names = {each.name for each in session.get_outputs()}
        self._inputs: dict[str, OrtValue] = {}
        # None where the run makes the value.
        self._outputs: dict[str, OrtValue | None] = {}
        self._results: dict[str, OrtValue] = {}

    def bind_cpu_input(self, name: str, arr_on_cpu: Any) -> None:
        """Takes what `run` does. An array is read in place by each run."""
        is_value = isinstance(arr_on_cpu, OrtValue)
        self.bind_ortvalue_input(name, arr_on_cpu if is_value else OrtValue(arr_on_cpu))

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: ElementType,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        """The memory is row-major, and the caller keeps it alive."""
        check_device(device_type)
        self.bind_ortvalue_input(name, value_at(buffer_ptr, element_type, shape))

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        check_name("input", name, self._input_names)
        self._inputs[name] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: ElementType | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Without a buffer, each run makes a new value."""
        check_device(device_type)
        if buffer_ptr is None:
            self._bind_output(name, None)
        elif element_type is None or shape is None:
            raise InvalidArgument(f"output {name!r}: a buffer needs an element_type and a shape")
        else:
            self._bind_output(name, value_at(buffer_ptr, element_type, shape))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        """It may be an input too, which the run then updates in place."""
        self._bind_output(name, ortvalue)

    def get_outputs(self) -> list[OrtValue]:
        """In the order in which they were bound."""
        values = [self._results.get(name, bound) for name, bound in self._outputs.items()]
        return [value or OrtValue(None) for value in values]

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [value._copy() for value in self.get_outputs()]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._results.clear()

    def synchronize_inputs(self) -> None:
        """There is no device to wait for."""

    def synchronize_outputs(self) -> None:
        """There is no device to wait for."""

    def _bind_output(self, name: str, value: OrtValue | None) -> None:
        check_name("output", name, self._output_names)
        self._outputs[name] = value
        self._results.pop(name, None)

    def _run(self, session: _core._Session, options: RunOptions | None) -> None:
        if not self._outputs:
            raise InvalidArgument("no output is bound; call bind_output")
        into: dict[str, Tensor] = {
            name: value._exposed() for name, value in self._outputs.items() if value is not None
        }
        makes_values = len(into) < len(self._outputs)
        extensible = [
            name for name, value in self._inputs.items() if makes_values and value._take_room()
        ]
        feed = {name: value._content for name, value in self._inputs.items()}
        results = session.run_into(list(self._outputs), feed, options, into, extensible)
        room = Room.RESERVED if extensible else Room.WANTED
        self._results = {
            name: OrtValue(content, room=room if isinstance(content, Tensor) else Room.NONE)
            for name, content in zip(self._outputs, results, strict=True)
            if name not in into
        }


def check_name(side: str, name: str, known: set[str]) -> None:
    if name not in known:
        raise InvalidArgument(
            f"{side} {name!r}: the model has no such {side}; it has {sorted(known)}"
        )
