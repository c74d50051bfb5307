"""Passing a named tuple of arrays to kernels as one pointer.

numba passes tuples by value, seven words for each array. For the model's fifty arrays that would cost more in each
call between steps than the step itself.
"""

import functools
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import NativeValue, infer_getattr, lower_getattr_generic, models, register_model, unbox

Arrays = TypeVar("Arrays", bound=NamedTuple)

_WORDS = 3  # for each array: its address, and up to two lengths


class _ReferenceType(types.Type):
    def __init__(self, name: str, members: tuple[tuple[str, Any], ...]) -> None:
        self.members = dict(members)
        super().__init__(name)


class _Reference:
    def __init__(self, arrays: Any) -> None:
        assert all(it.flags.c_contiguous and it.flags.writeable for it in arrays)
        self.arrays = arrays
        self._words = np.array([(it.ctypes.data, len(it), it.shape[-1]) for it in arrays], np.int64)
        self.address = self._words.ctypes.data
        self._numba_type_ = _type_of(arrays.__class__, tuple((it.dtype, it.ndim) for it in arrays))


def reference(arrays: Arrays, last: Any = None) -> Arrays:
    """To kernels it is the tuple itself. Returns the `last` one if that is still right."""
    return cast("Arrays", last if last is not None and last.arrays is arrays else _Reference(arrays))


@functools.cache
def _type_of(kind: Any, layouts: tuple[tuple[Any, int], ...]) -> _ReferenceType:
    array_types = (types.Array(numba.from_dtype(dtype), dimensions, "C") for dtype, dimensions in layouts)
    return _ReferenceType(kind.__name__, tuple(zip(kind._fields, array_types, strict=True)))


class _Members(AttributeTemplate):  # type: ignore[misc]
    key = _ReferenceType

    def generic_resolve(self, kind: _ReferenceType, name: str) -> Any:
        return kind.members.get(name)


def _unbox(_: _ReferenceType, value: Any, context: Any) -> Any:
    address = context.pyapi.object_getattr_string(value, "address")
    pointer = context.pyapi.long_as_voidptr(address)
    context.pyapi.decref(address)
    return NativeValue(pointer)


def _load_member(context: Any, builder: Any, kind: _ReferenceType, pointer: Any, name: str) -> Any:
    array_type, first = kind.members[name], _WORDS * list(kind.members).index(name)
    array = context.make_array(array_type)(context, builder)

    def word(at: int, word_type: Any) -> Any:
        loaded = builder.load(
            cgutils.gep_inbounds(builder, builder.bitcast(pointer, word_type.as_pointer()), first + at)
        )
        loaded.set_metadata("invariant.load", builder.module.add_metadata([]))  # so that it can move out of loops
        return loaded

    shape = [word(1 + axis, cgutils.intp_t) for axis in range(array_type.ndim)]
    size = cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(array_type.dtype)))
    strides = [*(builder.mul(size, it) for it in shape[1:]), size]
    context.populate_array(
        array, data=word(0, array.data.type), shape=shape, strides=strides, itemsize=size, meminfo=None
    )
    return array._getvalue()


register_model(_ReferenceType)(models.OpaqueModel)
infer_getattr(_Members)
unbox(_ReferenceType)(_unbox)
lower_getattr_generic(_ReferenceType)(_load_member)
