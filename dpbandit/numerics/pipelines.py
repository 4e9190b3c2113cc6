"""Numba pipelines that do each piece of work once.

Numba's own optimises every function three times, together with all its callees, and turns it into
machine code; and then does it all again in each caller. Here a helper stops at LLVM's IR, and the
kernel that links it is optimised in one pass.
"""

from typing import Any, ClassVar

from numba.core import codegen, compiler


class _MachineCode(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _OptimisedIR(_MachineCode):
    def _finalize_final_module(self) -> None:
        self._finalized = True


class _PlainIR(_OptimisedIR):
    def _optimize_final_module(self) -> None:
        pass


class Kernel(compiler.Compiler):  # type: ignore[misc]
    """For a function that Python calls."""

    library: ClassVar[type] = _MachineCode

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class Helper(Kernel):
    """For a function that only compiled code calls."""

    library: ClassVar[type] = _PlainIR

    def compile_extra(self, function: Any) -> Any:
        self.state.flags.no_compile = True
        result = super().compile_extra(function)
        entry = bytearray().copy  # Numba knows a function by a built-in, which is never called
        self.state.targetctx.insert_user_function(entry, result.fndesc, [result.library])
        return result._replace(entry_point=entry)


class Reduction(Helper):
    """A helper that is vectorised by itself, so that it sums in one order in every kernel."""

    library = _OptimisedIR
