"""Work that numba does by default and our kernels do not need.

Both classes reach into numba's own, so look here first if a new version of it fails.
"""

from typing import Any

from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.runtime import rtsys


class QuickCache(FunctionCache):  # type: ignore[misc]
    """Loads compiled code without the slow import of all that numba needs only to compile."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class PartCompiler(Compiler):  # type: ignore[misc]
    """For a function that is always inlined: only its callers are optimised and assembled."""

    def define_pipelines(self) -> Any:
        self.state.library = _PartLibrary(self.state.targetctx.codegen(), "part")
        return super().define_pipelines()


class _PartLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # It keeps this copy for the callers.
        self._finalized = False
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # LLVM writes no code for these.
