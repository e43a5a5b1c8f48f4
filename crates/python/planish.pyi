"""An LLVM IR optimiser and SPIR-V compiler that links no LLVM."""

from collections.abc import Sequence
from typing import Literal, final, overload

__all__ = ["Error", "Module", "__version__", "passes"]
__version__: str

class Error(Exception):
    """Why something could not be done, and where."""

    cause: str
    file: str | None
    line: int | None
    column: int | None
    is_internal: bool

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
    def run(
        self,
        *arguments: str,
        entry: str = "main",
        max_steps: int | None = None,
        max_memory: int | None = None,
    ) -> tuple[int, bytes, bytes]: ...

def passes() -> dict[str, str]: ...
