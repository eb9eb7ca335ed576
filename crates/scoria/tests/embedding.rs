//! The Rust API. A process has one runtime, so one test goes through its whole life.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, mpsc};

use scoria::{Bytes, Error, Object, Result, Runtime, without_gil};

#[test]
fn a_runtime_from_start_to_finish() -> Result<()> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("plugin.py"), "NAME = 'plugin'")?;
    assert_eq!(Object::new(1).unwrap_err().message(), "the runtime is not running");
    for options in [&["-X", "jit=sometimes"][..], &["-c", "pass"], &["script.py"], &["--help"]] {
        assert_eq!(Runtime::builder().options(options).start().err().unwrap().class_name(), "ValueError");
    }
    assert!(Runtime::builder().virtual_environment(folder.path()).start().is_err());

    let python = Runtime::builder().options(["-I", "-B", "-X", "jit=eager"]).search_path(folder.path()).start()?;
    assert_eq!(Runtime::start().err().unwrap().message(), "a process can start only one runtime");
    assert_eq!(python.import("plugin")?.get("NAME")?.to_string(), "plugin");
    python.run("import signal, sys; assert sys.flags.isolated and signal.getsignal(2) == signal.SIG_DFL")?;
    values_convert(&python)?;
    exceptions_cross_both_ways(&python)?;
    compiled_code_calls_rust(&python)?;
    threads_share_it(&python)?;
    // Only the exported symbols let `pythonapi`, like an extension module, find this function.
    assert_eq!(python.eval("__import__('ctypes').pythonapi.Py_IsInitialized()")?.extract::<i32>()?, 1);

    let farewells = Arc::new(Mutex::new(0));
    let counter = farewells.clone();
    let farewell = Object::function("farewell", move |()| {
        *counter.lock().unwrap() += 1;
        Ok(())
    })?;
    python.import("atexit")?.call_method("register", (&farewell,))?;
    python.finish()?;
    assert_eq!(*farewells.lock().unwrap(), 1);
    assert_eq!(farewell.clone().call(()).unwrap_err().message(), "the runtime is not running");
    std::thread::spawn(|| drop(farewell)).join().unwrap();
    Ok(())
}

fn values_convert(python: &Runtime) -> Result<()> {
    let value = (u64::MAX, -0.5, "é😀".to_owned(), Bytes(vec![0, 255]), vec![Some(true), None]);
    let object = Object::new(value.clone())?;
    assert_eq!(format!("{object:?}"), r"(18446744073709551615, -0.5, 'é😀', b'\x00\xff', [True, None])");
    assert_eq!(value, object.extract()?);
    let table = Object::new(BTreeMap::from([("a", 1), ("b", 2)]))?;
    table.set_item("c", table.get_item("b")?)?;
    assert_eq!(table.extract::<HashMap<String, u8>>()?["c"], 2);
    let sorted = python.eval("sorted")?.call_with_keywords((&table,), &[("reverse", Object::new(true)?)])?;
    assert_eq!(sorted.extract::<Vec<String>>()?, ["c", "b", "a"]);

    assert_eq!(python.eval("256")?.extract::<u8>().unwrap_err().class_name(), "OverflowError");
    assert_eq!(python.eval("1.5")?.extract::<i64>().unwrap_err().class_name(), "TypeError");
    assert_eq!(python.eval("'ab'")?.extract::<Vec<String>>().unwrap_err().class_name(), "TypeError");
    assert_eq!(python.eval(r"'\ud800'")?.extract::<String>().unwrap_err().class_name(), "UnicodeEncodeError");
    Ok(())
}

fn exceptions_cross_both_ways(python: &Runtime) -> Result<()> {
    let missing = python.run("def find(): return {}['key']\nfind()").unwrap_err();
    assert_eq!(missing.to_string(), "KeyError: 'key'");
    assert!(missing.is_a("LookupError") && !missing.is_a("ValueError"));
    assert!(missing.traceback()?.contains("line 1, in find"));
    assert_eq!(python.run("def").unwrap_err().class_name(), "SyntaxError");
    assert_eq!(python.run("sys.exit(3)").unwrap_err().exception()?.get("code")?.extract::<i32>()?, 3);

    let host = python.add_module("host")?;
    host.define("apply", |(function,): (Object,)| function.call(()))?;
    host.define("throw", |(exception,): (Object,)| Err::<(), _>(Error::from_exception(&exception)))?;
    host.define("read", |(path,): (String,)| Ok(std::fs::read_to_string(path)?))?;
    host.define("panic", |()| -> Result<()> { panic!("on purpose") })?;
    python.run(
        "
import host
def raised(function, *arguments):
    try:
        function(*arguments)
    except Exception as error:
        return error
mine = KeyError()
assert raised(host.apply, lambda: host.throw(mine)) is mine
assert type(raised(host.read, '/no/such/file')) is FileNotFoundError
assert type(raised(host.read)) is type(raised(host.read, 1)) is type(raised(host.throw, 1)) is TypeError
assert type(raised(host.panic)) is SystemError
def forever(): host.apply(forever)
assert type(raised(forever)) is RecursionError
",
    )
}

fn compiled_code_calls_rust(python: &Runtime) -> Result<()> {
    python.main().define("add", |numbers: Vec<i64>| Ok(numbers.iter().sum::<i64>()))?;
    python.run("def total(n): return sum([add(i, i, 1) for i in range(n)])")?;
    let (total, jit) = (python.eval("total")?, python.import("scoria.jit")?);
    for _ in 0..9 {
        assert_eq!(total.call((1000,))?.extract::<i64>()?, 1_000_000);
    }
    assert!(jit.call_method("is_compiled", (total,))?.extract::<bool>()?);
    Ok(())
}

fn threads_share_it(python: &Runtime) -> Result<()> {
    let list = python.eval("[]")?;
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..200).for_each(|n| drop(list.call_method("append", (vec![n],)).unwrap())));
        }
        // A panic must give up the GIL.
        assert!(scope.spawn(|| python.with_gil::<()>(|| panic!("on purpose"))).join().is_err());
    });
    assert_eq!(list.iter()?.count(), 800);

    let (sender, receiver) = mpsc::channel::<i32>();
    let receiver = Mutex::new(receiver);
    python.main().define("send", move |(number,)| Ok(sender.send(number).is_ok()))?;
    python.main().define("receive", move |()| Ok(without_gil(|| receiver.lock().unwrap().recv().ok())))?;
    python.run("import threading; threading.Timer(0.01, send, [7]).start(); assert receive() == 7")
}
