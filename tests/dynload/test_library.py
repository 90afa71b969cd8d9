"""`Library` as someone binding a library of their own meets it."""

import copy
import logging
import threading

import cffi
import pytest

from dynload import Library, LoadError, StatusError, enforce, search

SOURCE = """
typedef struct { int x, y; } point;
int add(int a, int b) { return a + b; }
int echo(int status) { return status; }
int area(const point *p) { return p->x * p->y; }
int apply(int (*f)(int), int x) { return f(x); }
const char *greeting(void) { return "hello"; }
double halve(double x) { return x / 2; }
"""
DECLARATIONS = """
#define ANSWER 42
typedef struct { int x; int y; } point;  /* a comment; with(a prototype); in it */
typedef enum { RED = 1 << 3, GREEN } colour;
typedef int (*callback)(int);
int add(int a,
        int b);  // another; comment
extern int echo(int status);
int area(const point *p);
int apply(int (*f)(int), int x);
const char*greeting(void);
int absent(void);
"""


@pytest.fixture
def file(build, tmp_path):
    return build(tmp_path / "libtoy.so.1.2", SOURCE)


@pytest.fixture
def toy(file):
    return Library("toy", [file], DECLARATIONS, check=enforce.cublas)


def test_routines_types_and_constants(toy):
    assert toy.add(2, 3) == 5
    assert toy.area(toy.ffi.new("point *", (3, 4))) == 12
    assert toy.apply(toy.ffi.callback("callback", lambda x: -x), 7) == -7
    assert toy.ffi.string(toy.greeting()) == b"hello"
    assert (toy.ANSWER, toy.RED, toy.GREEN) == (42, 8, 9)


def test_describes_itself(toy, file, caplog):
    assert repr(toy) == "<Library toy: not opened>"
    with caplog.at_level(logging.INFO, "dynload"):
        assert (toy.path, toy.version, toy.found_by) == (str(file), "1.2", "system loader")
    assert caplog.messages == [f"opened {file} (system loader)"]
    assert str(file) in repr(toy)
    assert {"add", "declare"} <= set(dir(toy))
    assert "add" in dir(toy.checked)


def test_a_used_routine_is_a_plain_attribute(toy):
    assert toy.add is vars(toy)["add"]
    assert toy.checked.echo is vars(toy.checked)["echo"]


def test_a_prototype_is_parsed_only_when_its_routine_is_used(file):
    toy = Library("toy", [file], "int add(int a, int b); int echo(no_such_type status);")
    assert toy.add(1, 1) == 2
    with pytest.raises(cffi.CDefError):
        toy.echo(0)


def test_types_and_constants_need_no_library():
    absent = Library("absent", ["libabsent.so.1"], DECLARATIONS)
    assert absent.ANSWER == 42
    assert absent.ffi.sizeof("point") == 8
    assert not absent.available()
    assert not absent.has("add")
    for attribute in "path", "version", "found_by", "add":
        with pytest.raises(LoadError, match="cannot load absent"):
            getattr(absent, attribute)


def test_a_missing_symbol_breaks_only_its_caller(toy, file):
    for view in toy, toy.checked:
        with pytest.raises(LoadError, match=f"{file} does not export absent"):
            view.absent()
    assert not toy.has("absent")
    assert toy.has("add")
    assert toy.add(1, 2) == 3


@pytest.mark.parametrize("name", ["halve", "point", "x", "ANSW"])
def test_an_undeclared_name_is_an_attribute_error(toy, name):
    with pytest.raises(AttributeError, match=rf"toy declares no '{name}'.*toy\.declare"):
        getattr(toy, name)
    assert not hasattr(toy.checked, name)


def test_introspection_opens_nothing(toy):
    copy.copy(toy), copy.copy(toy.checked), dir(toy)
    assert not hasattr(toy, "__wrapped__")
    assert "not opened" in repr(toy)


def test_declare(toy):
    assert toy.has("halve")
    toy.declare("typedef double real;\n#define LATE 7\nreal halve(real x);")
    assert (toy.halve(3), toy.LATE) == (1.5, 7)


def test_declare_replaces_a_prototype(toy):
    assert toy.echo(-1) == -1
    toy.checked.echo(0)
    toy.declare("unsigned echo(unsigned status);")
    assert toy.echo(2**32 - 1) == 2**32 - 1
    with pytest.raises(OverflowError):
        toy.checked.echo(-1)


@pytest.mark.parametrize("text", ["int add(no_such_type a);", "struct { int x;", "int add(int"])
def test_declare_refuses_bad_c_at_once_and_changes_nothing(toy, text):
    with pytest.raises(cffi.CDefError):
        toy.declare(text)
    assert toy.add(1, 2) == 3


def test_checked_raises_and_names_the_call(toy):
    assert toy.checked.echo(0) is None
    with pytest.raises(StatusError, match=r"^echo failed with CUBLAS_STATUS_ALLOC_FAILED \(3\)"):
        toy.checked.echo(3)
    assert toy.ffi.string(toy.checked.greeting()) == b"hello"


def test_a_check_of_ones_own(file):
    def one_is_success(status):
        if status != 1:
            raise ValueError(status)

    toy = Library("toy", [file], DECLARATIONS, check=one_is_success)
    toy.checked.echo(1)
    with pytest.raises(ValueError, match="from the status of echo"):
        toy.checked.echo(0)


def test_checked_never_pretends(file):
    with pytest.raises(AttributeError, match="without check="):
        Library("toy", [file], DECLARATIONS).checked.echo(3)


def test_includes_share_types_and_constants(file):
    absent = Library("absent", ["libabsent.so.1"], DECLARATIONS)
    middle = Library("middle", ["libabsent.so.1"], "", includes=[absent])
    toy = Library("toy", [file], "int area(const point *p);", includes=[middle, absent])
    assert toy.area(absent.ffi.new("point *", (2, 5))) == 10
    assert toy.GREEN == 9


def test_sonames(file):
    assert Library("toy", str(file), "").path == str(file)
    with pytest.raises(ValueError, match="at least one soname"):
        Library("toy", [], "")


def test_eight_threads_make_their_first_call_together(toy, monkeypatch):
    searches, results = [], []
    barrier, everyone_is_in = threading.Barrier(8), threading.Event()
    find = search.find

    def slow_find(*arguments):
        searches.append(arguments[0])
        everyone_is_in.wait(0.05)  # Gives the others time to start a search of their own.
        return find(*arguments)

    def first_use():
        barrier.wait()
        results.append((toy.add(1, 2), toy.add, toy.checked.echo, toy.ffi, toy.RED))

    monkeypatch.setattr(search, "find", slow_find)
    threads = [threading.Thread(target=first_use) for _ in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert searches == ["toy"]
    assert results == [(3, toy.add, toy.checked.echo, toy.ffi, 8)] * 8


def test_a_child_forked_during_an_open_can_use_the_library(python, file):
    code = f"""
        import os, signal, threading, time
        from dynload import Library, search

        toy = Library("toy", [{str(file)!r}], "int add(int a, int b); int echo(int x);")
        opening, find = threading.Event(), search.find
        search.find = lambda *a: (opening.set(), time.sleep(0.2), find(*a))[-1]
        threading.Thread(target=toy.available).start()
        opening.wait()
        if os.fork() == 0:
            signal.alarm(60)
            # The lock is reentrant, so it takes two threads to show that nobody holds it.
            sums = [toy.add(1, 2)]
            thread = threading.Thread(target=lambda: sums.append(toy.echo(4)))
            thread.start(), thread.join()
            os._exit(sum(sums))
        print(os.waitstatus_to_exitcode(os.wait()[1]), toy.add(1, 1))
    """
    assert python(code) == "7 2"


def test_import_loads_nothing_but_dynload(python):
    code = """
        import os, sys
        before = set(sys.modules)
        import dynload
        print(*(x for x in set(sys.modules) - before if not x.startswith(("dynload", "__future"))))
        print(*(name for name in sys.modules if name.startswith("dynload.libraries.")))
        libraries = [getattr(dynload, name) for name in dir(dynload)]
        libraries = [x for x in libraries if isinstance(x, dynload.Library)]
        print(len(libraries), any(x._binary or x._prototypes or x._ffi for x in libraries))
        print(*{"cffi", "ctypes", "numpy"} & set(sys.modules) - before)
    """
    assert python(code) == "7 False"
