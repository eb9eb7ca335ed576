import abc
import gc
import struct
import weakref

from _checks import raises


class Node(list):
    pass


node, died = Node([1]), []
reference, proxy = weakref.ref(node, died.append), weakref.proxy(node)
assert weakref.ref(node) is weakref.ref(node) and proxy * 2 == [1, 1] and len(proxy) == 1
node.append(node)
del node
gc.collect()
assert died == [reference] and reference() is None
with raises(ReferenceError):
    len(proxy)


class Shape(abc.ABC):
    @abc.abstractmethod
    def area(self): ...


with raises(TypeError, "abstract method 'area'"):
    Shape()
Virtual = type("Virtual", (), {})
assert not issubclass(Virtual, Shape)
Shape.register(Virtual)
assert isinstance(Virtual(), Shape)
reference = weakref.ref(Virtual)
del Virtual
gc.collect()
assert reference() is None

# The cache of formats is an immortal dict that nothing else refers to.
struct.pack("<3h", 1, 2, 3)
gc.collect()
assert gc.collect() == 0
