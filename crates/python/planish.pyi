"""An LLVM IR optimiser and SPIR-V compiler that links no LLVM."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, final, overload

__all__ = ["Error", "Jit", "Module", "__version__", "passes"]
__version__: str

class Error(Exception):
    """Why something could not be done, and where."""

    cause: str
    file: str | None
    line: int | None
    column: int | None
    is_internal: bool

@final
class Jit:
    """The code and the data of a module, in this process."""

    def address(self, name: str) -> int: ...
    def function(self, name: str, result: type | None, /, *parameters: type) -> Callable[..., Any]: ...

@final
class Module:
    """A module of LLVM IR. A method whose name starts with `into` uses it up."""

    def __new__(
        cls,
        source: str | bytes | bytearray,
        *,
        name: str = "",
        triple: str | None = None,
        data_layout: str | None = None,
        threads: int = 0,
        verify: bool = True,
    ) -> Module: ...
    @property
    def triple(self) -> str: ...
    @property
    def data_layout(self) -> str: ...
    @property
    def functions(self) -> list[str]: ...
    def verify(self) -> None: ...
    def link(
        self, other: Module, *, only_needed: bool = False, internalize: bool = False, overriding: bool = False
    ) -> Module: ...
    def default_to_native(self) -> Module: ...
    def set_processor(self, processor: str = "", features: str = "") -> Module: ...
    def optimize(self, passes: str = "default<O2>") -> Module: ...
    def to_text(self) -> str: ...
    def to_bitcode(self) -> bytes: ...
    def into_text(self, llvm_version: int) -> str: ...
    def into_bitcode(self, llvm_version: int) -> bytes: ...
    @overload
    def into_spirv(
        self,
        *,
        level: int = 0,
        contraction: bool | None = None,
        max_version: str | None = None,
        extensions: Sequence[str] | None = None,
        assembly: Literal[False] = False,
    ) -> bytes: ...
    @overload
    def into_spirv(
        self,
        *,
        level: int = 0,
        contraction: bool | None = None,
        max_version: str | None = None,
        extensions: Sequence[str] | None = None,
        assembly: Literal[True],
    ) -> str: ...
    def into_object(
        self,
        *,
        level: int = 2,
        pic: bool = True,
        function_sections: bool = False,
        data_sections: bool = False,
        frame_pointer: Literal["none", "non-leaf", "all"] = "none",
    ) -> bytes: ...
    def into_jit(
        self,
        *,
        level: int = 2,
        symbols: Mapping[str, object] | None = None,
        libraries: Sequence[str | PathLike[str]] | None = None,
        host_symbols: bool = True,
        frame_pointer: Literal["none", "non-leaf", "all"] = "none",
        perf_map: bool = False,
    ) -> Jit: ...
    def run(
        self,
        *arguments: str,
        entry: str = "main",
        max_steps: int | None = None,
        max_memory: int | None = None,
    ) -> tuple[int, bytes, bytes]: ...

def passes() -> dict[str, str]: ...
