from _checks import raises

events = []


class Meta(type):
    @classmethod
    def __prepare__(cls, name, bases, **options):
        events.append(("prepare", name, options))
        return {"seeded": True}


class Named:
    def __set_name__(self, owner, name):
        events.append(("name", owner.__name__, name))


class Base(metaclass=Meta):
    def __init_subclass__(cls, flavour=None):
        events.append(("subclass", cls.__name__, flavour))


class Child(Base, flavour="mint"):
    field = Named()

    def owner(self):
        return __class__


assert events[1:] == [
    ("prepare", "Child", {"flavour": "mint"}),
    ("name", "Child", "field"),
    ("subclass", "Child", "mint"),
]
assert Child.seeded and type(Child) is Meta and Child().owner() is Child
assert Base.__subclasses__() == [Child]


class Left(Base):
    pass


class Diamond(Left, Child):
    pass


assert Diamond.__mro__ == (Diamond, Left, Child, Base, object)
with raises(TypeError, "consistent method resolution"):
    type("Bad", (Base, Left), {})
with raises(TypeError, "duplicate base class Left"):
    type("Bad", (Left, Left), {})
with raises(TypeError, "lay-out conflict"):
    type("Bad", (list, dict), {})
with raises(TypeError, "not an acceptable base type"):
    type("Bad", (bool,), {})
with raises(TypeError, "metaclass conflict"):
    type("Bad", (Base, type("Other", (type,), {})("Foreign", (), {})), {})


class Point:
    __slots__ = ("__hidden", "x")


point = Point()
point.x = point._Point__hidden = 1
with raises(AttributeError, "no __dict__"):
    point.y = 2
del point.x
assert not hasattr(point, "x")
with raises(ValueError, "conflicts with class variable"):
    type("Bad", (), {"__slots__": ["x"], "x": 1})
with raises(TypeError, "object layout differs"):
    point.__class__ = Left


class Quiet:
    pass


class Sized:
    def __len__(self):
        return 3


class Moved(Quiet):
    pass


moved = Moved()
moved.kept = 1
Moved.__bases__ = (Sized,)
assert len(moved) == 3 and Quiet.__subclasses__() == []
moved.__class__ = Quiet
assert vars(moved) == {"kept": 1} and type(moved) is Quiet
with raises(TypeError, "inheritance cycle"):
    Sized.__bases__ = (Moved,)
with raises(TypeError, "is not safe"):
    object.__new__(dict)
with raises(TypeError, "can't apply this __setattr__"):
    object.__setattr__(int, "x", 1)
