/* An extension for the tests. It declares the little that it needs of the ABI, so that no Python's headers are needed. */
#include <pthread.h>
#include <stddef.h>

typedef struct { long count; void *type; } Object;
typedef struct { const char *name; void *function; int flags; const char *doc; } Method;
typedef struct { const char *name; int kind; long offset; int flags; const char *doc; } Member;
typedef struct { int id; void *value; } Slot;
typedef struct { const char *name; int size, item_size; unsigned flags; Slot *slots; } Spec;
typedef struct { Object head; void *private[3]; const char *name, *doc; long size; Method *methods; Slot *slots; void *rest[3]; } Module;
typedef struct { void *data; Object *exporter; long length, rest[7]; } Buffer;
typedef int (*Visit)(Object *, void *);

extern Object _Py_NoneStruct, _Py_NotImplementedStruct, PyList_Type, *PyExc_ValueError;
Object *PyModuleDef_Init(), *PyType_FromSpecWithBases(), *PyType_GenericAlloc(), *PyErr_Format(Object *, const char *, ...),
    *Py_BuildValue(const char *, ...), *PyObject_CallFunction(Object *, const char *, ...), *PyLong_FromLong(long),
    *PyFloat_FromDouble(double), *Py_NewRef(), *PyType_GenericNew(), *PyUnicode_FromFormat(const char *, ...),
    *PyEval_GetFrame(void), *PyFrame_GetCode(), *PyObject_GetAttrString(), *PyCode_NewEmpty(), *PyFrame_New(), *PyDict_New(void),
    *PyErr_GetRaisedException(void);
int PyArg_ParseTupleAndKeywords(Object *, Object *, const char *, char **, ...), PyModule_Add(), PyGILState_Ensure(void),
    PyBuffer_FillInfo(), PyFrame_GetLineNumber(), PyTraceBack_Here();
void Py_DecRef(), PyObject_GC_UnTrack(), PyGILState_Release(int), *PyEval_SaveThread(void), PyEval_RestoreThread(),
    *PyType_GetSlot(), PyErr_SetRaisedException();

enum { GET_BUFFER = 1, ADD = 7, CLEAR = 51, DEALLOC = 52, NEW = 65, REPR = 66, TRAVERSE = 71, MEMBERS = 72, FREE = 74 };
enum { SUBCLASSABLE = 1 << 10, COLLECTED = 1 << 14 };

typedef struct { Object head; Object *next; int weight; } Link;
static long freed;

static int link_clear(Link *self) { Object *next = self->next; self->next = NULL; Py_DecRef(next); return 0; }
static int link_traverse(Link *self, Visit visit, void *argument) {
    return (self->next && visit(self->next, argument)) || visit(self->head.type, argument);
}
static void link_dealloc(Link *self) {
    Object *type = self->head.type;
    link_clear(self);
    freed++;
    ((void (*)(void *))PyType_GetSlot(type, FREE))(self);
    Py_DecRef(type);
}
static Object *link_add(Object *left, Object *right) { return Py_BuildValue("(sOO)", "added", left, right); }
static Object *link_repr(Link *self) { return PyUnicode_FromFormat("<%T %03d %R>", self, self->weight, self->next); }
static int link_export(Link *self, Buffer *buffer, int flags) { return PyBuffer_FillInfo(buffer, self, &self->weight, 4L, 0, flags); }

static Member link_members[] = {{"next", 16, offsetof(Link, next)}, {"weight", 1, offsetof(Link, weight)}, {0}};
static Slot link_slots[] = {{TRAVERSE, link_traverse}, {CLEAR, link_clear}, {NEW, PyType_GenericNew}, {DEALLOC, link_dealloc},
    {MEMBERS, link_members}, {ADD, link_add}, {REPR, link_repr}, {GET_BUFFER, link_export}, {0}};
static Spec link_spec = {"sample.Link", sizeof(Link), 0, SUBCLASSABLE | COLLECTED, link_slots};
static Spec plain_spec = {"sample.PlainLink", sizeof(Link), 0, 0, link_slots + 2};
static Spec list_spec = {"sample.List", -8, 0, SUBCLASSABLE, (Slot[]){{0}}};

static Object *count_freed(Object *module, Object *nothing) { return PyLong_FromLong(freed); }

/* Reads the floats of a list as the header's macros do. */
static Object *total(Object *module, Object *list) {
    double sum = 0, **items = ((double ***)list)[3];
    for (long index = 0; index < ((long *)list)[2]; index++) sum += items[index][2];
    return PyFloat_FromDouble(sum);
}

static Object *echo(Object *module, Object *positional, Object *keywords) {
    const char *text; long length; int number = 7, flag = 0; double real = 0.5;
    char *names[] = {"text", "number", "real", "flag", NULL};
    if (!PyArg_ParseTupleAndKeywords(positional, keywords, "s#|id$p:echo", names, &text, &length, &number, &real, &flag)) return NULL;
    return Py_BuildValue("{s:y#,s:[id],s:i}", "text", text, length, "numbers", number, real, "flag", flag);
}

static void *call_back(void *function) {
    int state = PyGILState_Ensure();
    Py_DecRef(PyObject_CallFunction(function, "id", 1000, 2.5));
    PyGILState_Release(state);
    return NULL;
}

static Object *call_in_thread(Object *module, Object *function) {
    pthread_t thread;
    void *saved = PyEval_SaveThread();
    pthread_create(&thread, NULL, call_back, function);
    pthread_join(thread, NULL);
    PyEval_RestoreThread(saved);
    return &_Py_NoneStruct;
}

static Object *caller(Object *module, Object *nothing) {
    return Py_BuildValue("Ni", PyFrame_GetCode(PyEval_GetFrame()), PyFrame_GetLineNumber(PyEval_GetFrame()));
}

/* Adds a frame of its own to the traceback, as Cython does. */
static Object *fail(Object *module, Object *reason) {
    Object *code = PyCode_NewEmpty("sample.pyx", "fail", 42), *globals = PyDict_New(), *frame = PyFrame_New(NULL, code, globals, NULL);
    PyErr_Format(PyExc_ValueError, "%S at %zd", reason, -5L);
    PyTraceBack_Here(frame);
    Py_DecRef(frame), Py_DecRef(globals), Py_DecRef(code);
    return NULL;
}

static Object *forget_error(Object *module, Object *nothing) { return NULL; }

static int execute(Object *module) {
    return PyModule_Add(module, "Link", PyType_FromSpecWithBases(&link_spec, NULL))
        || PyModule_Add(module, "PlainLink", PyType_FromSpecWithBases(&plain_spec, NULL))
        || PyModule_Add(module, "List", PyType_FromSpecWithBases(&list_spec, &PyList_Type));
}

static Method functions[] = {{"freed", count_freed, 4}, {"total", total, 8}, {"echo", echo, 3, "echo($module, text)\n--\n\nRepeat it."},
    {"call_in_thread", call_in_thread, 8}, {"caller", caller, 4}, {"fail", fail, 8}, {"forget_error", forget_error, 4}, {0}};
static Module definition = {{1}, {0}, "sample", NULL, 0, functions, (Slot[]){{2, execute}, {0}}};

Object *PyInit_sample(void) { return PyModuleDef_Init(&definition); }

#ifdef NEEDS_MORE
Object *PyNothing_Like_It(void);
Object *PyInit_needy(void) { return PyNothing_Like_It(); }
#endif
