//! `_zoneinfo`.

mod history;
mod rule;

use scoria_object::prelude::*;

use crate::calendar::{DAY, EPOCH, SECOND};
use crate::datetime::DateTime;
use crate::zone::{TzInfo, own_moment};
use history::{History, Setting};

pub static MODULE: ModuleDef = ModuleDef {
    name: "_zoneinfo",
    doc: "Time zones from the IANA database.",
    classes: &[ZoneInfo::class],
    initialize: |vm, _| vm.import("_datetime").and_then(|_| cache_of(vm, ZoneInfo::class())).map(drop),
    ..ModuleDef::EMPTY
};

/// The time zone that the IANA database has under a key, such as "Europe/Paris".
#[class(name = "zoneinfo.ZoneInfo", subclassable, weakref, methods(zone_methods))]
pub struct ZoneInfo {
    base: TzInfo,
    #[member(readonly)]
    key: Value,
    /// The `repr` of the file, for a zone that was made from one.
    file: Option<Ref<Str>>,
    is_cached: Cell<bool>,
    /// It refers only to exact strings and timedeltas.
    #[untraced]
    history: History,
}

/// The zones of `ZoneInfo` itself that are alive, by key. Each subclass has its own `_weak_cache`.
static LIVING: Global<OptField> = Global::new(OptField::empty());
/// Keeps the most recently requested zones alive, latest last.
static RECENT: Global<RefCell<Vec<Ref<ZoneInfo>>>> = Global::new(RefCell::new(Vec::new()));
const RECENT_LIMIT: usize = 8;

fn new_cache(vm: &Vm) -> PyResult {
    vm.call(&vm.import_from("weakref", "WeakValueDictionary")?, &[])
}

fn cache_of(vm: &Vm, class: &Type) -> PyResult {
    if !class.is(ZoneInfo::class()) {
        return vm.get_attr(&class.as_value(), intern!("_weak_cache"));
    }
    LIVING.get().map_or_else(|| new_cache(vm).map(|cache| LIVING.get_or_init(|| cache)), Ok)
}

/// Removes the recent zone with this key. Comparing keys may run code that changes the list.
fn take_recent(vm: &Vm, key: &Value) -> PyResult<Option<Ref<ZoneInfo>>> {
    for index in (0..RECENT_LIMIT).rev() {
        let candidate = RECENT.borrow().get(index).cloned();
        if let Some(zone) = candidate
            && vm.is_or_equals(key, &zone.key)?
        {
            RECENT.borrow_mut().retain(|other| !other.value().is(zone.value()));
            return Ok(Some(zone));
        }
    }
    Ok(None)
}

fn seconds_and_year(moment: &DateTime) -> (i64, i32) {
    ((moment.wall() - EPOCH * DAY).div_euclid(SECOND), moment.year())
}

impl ZoneInfo {
    fn create_from(class: &Type, key: &Value, file: Option<Ref<Str>>, history: History) -> Ref<Self> {
        let base = TzInfo { head: Object::NEW };
        Self { base, key: key.clone(), file, is_cached: Cell::new(false), history }.create_as(class)
    }

    fn look_up(vm: &Vm, class: &Type, key: &Value) -> PyResult<Ref<Self>> {
        let path = vm.call_one(&vm.import_from("zoneinfo._tzpath", "find_tzfile")?, key)?;
        let file = match path.non_none() {
            Some(path) => vm.call_native("_io", "open", &tuple![path, "rb"])?,
            None => vm.call_one(&vm.import_from("zoneinfo._common", "load_tzdata")?, key)?,
        };
        let history = History::load(vm, &file).map_err(|Raised| vm.take_error());
        vm.call_method(&file, intern!("close"), &[])?;
        Ok(Self::create_from(class, key, None, history.map_err(|error| vm.restore_error(error))?))
    }

    fn shared(vm: &Vm, class: &Type, key: &Value) -> PyResult<Ref<Self>> {
        let cache = cache_of(vm, class)?;
        let mut found = vm.call_method(&cache, intern!("get"), &tuple![key, ()])?;
        if found.is_none() {
            let zone = Self::look_up(vm, class, key)?;
            zone.is_cached.set(true);
            found = vm.call_method(&cache, intern!("setdefault"), &tuple![key, zone])?;
        }
        match found.downcast::<Self>().filter(|_| found.class().is_subtype_of(class)) {
            Some(zone) => Ok(zone.to_ref()),
            None => {
                let (kind, class, key) = (found.type_name(), class.short_name(), vm.repr(key)?);
                raise!(vm, RuntimeError, "Unexpected instance of {kind} in {class} weak cache for key {key}")
            }
        }
    }

    /// The setting at a datetime's wall-clock time. `None` has one only in a zone that never changes.
    pub fn setting(&self, vm: &Vm, moment: &Value) -> PyResult<Option<&Setting>> {
        match moment.downcast::<DateTime>() {
            Some(moment) => {
                let (time, year) = seconds_and_year(moment);
                Ok(Some(self.history.at_wall(time, year, usize::from(moment.clock().fold != 0))))
            }
            None if moment.is_none() => Ok(self.history.only_setting()),
            // Other libraries pass their own look-alikes.
            None => {
                let field = |name| vm.to_integer::<i32>(&vm.get_attr(moment, name)?, "int").map(i64::from);
                let day: i32 = vm.to_integer(&vm.call_method(moment, intern!("toordinal"), &[])?, "int")?;
                let minutes =
                    (i64::from(day) - EPOCH) * 1440 + field(intern!("hour"))? * 60 + field(intern!("minute"))?;
                let (time, year) = (minutes * 60 + field(intern!("second"))?, field(intern!("year"))?.clamp(1, 9999));
                Ok(Some(self.history.at_wall(time, year as i32, usize::from(field(intern!("fold"))? != 0))))
            }
        }
    }
}

#[methods]
mod zone_methods {
    #[new("(key)")]
    fn new(vm: &Vm, class: &Type, key: &Value) -> PyResult<Ref<ZoneInfo>> {
        if !class.is(ZoneInfo::class()) {
            return ZoneInfo::shared(vm, class, key);
        }
        let zone = take_recent(vm, key)?.map_or_else(|| ZoneInfo::shared(vm, class, key), Ok)?;
        let mut recent = RECENT.borrow_mut();
        recent.push(zone.clone());
        let evicted = (recent.len() > RECENT_LIMIT).then(|| recent.remove(0));
        drop((recent, evicted));
        Ok(zone)
    }

    /// Give a subclass a cache of its own.
    #[classmethod("(*args, **kwargs)")]
    fn __init_subclass__(vm: &Vm, class: &Value, _args: Args) -> PyResult<()> {
        vm.set_attr(class, intern!("_weak_cache"), &new_cache(vm)?)
    }

    /// Load the zone afresh, and leave it out of the cache.
    #[classmethod("(key)")]
    fn no_cache(vm: &Vm, class: &Type, key: &Value) -> PyResult<Ref<ZoneInfo>> {
        ZoneInfo::look_up(vm, class, key)
    }

    /// Read a zone from a binary file in the TZif format.
    #[classmethod("(file_obj, /, key=None)")]
    fn from_file(vm: &Vm, class: &Type, file: &Value, key: Option<&Value>) -> PyResult<Ref<ZoneInfo>> {
        let history = History::load(vm, file)?;
        Ok(ZoneInfo::create_from(class, key.unwrap_or(&Value::none()), Some(vm.repr(file)?), history))
    }

    /// Forget the cached zones, or only those with the given keys.
    #[classmethod("(*, only_keys=None)")]
    fn clear_cache(vm: &Vm, class: &Type, keys: Option<&Value>) -> PyResult<()> {
        let (cache, has_recent) = (cache_of(vm, class)?, class.is(ZoneInfo::class()));
        let Some(keys) = keys else {
            drop(has_recent.then(|| RECENT.take()));
            return vm.call_method(&cache, intern!("clear"), &[]).map(drop);
        };
        for key in vm.collect(keys)? {
            if has_recent {
                take_recent(vm, &key)?;
            }
            vm.call_method(&cache, intern!("pop"), &tuple![key, ()])?;
        }
        Ok(())
    }

    /// Return how far ahead of UTC the zone is at a moment.
    #[method("(dt, /)")]
    fn utcoffset(vm: &Vm, zone: &ZoneInfo, moment: &Value) -> PyResult {
        Ok(zone.setting(vm, moment)?.map(|setting| &setting.offset).into_value())
    }

    /// Return how much of the offset is daylight saving.
    #[method("(dt, /)")]
    fn dst(vm: &Vm, zone: &ZoneInfo, moment: &Value) -> PyResult {
        Ok(zone.setting(vm, moment)?.map(|setting| &setting.saving).into_value())
    }

    /// Return the zone's abbreviation at a moment.
    #[method("(dt, /)")]
    fn tzname(vm: &Vm, zone: &ZoneInfo, moment: &Value) -> PyResult {
        Ok(zone.setting(vm, moment)?.map(|setting| &setting.name).into_value())
    }

    /// Convert a datetime that has this zone but the fields of UTC into local time.
    #[method("(dt, /)")]
    fn fromutc(vm: &Vm, zone: &ZoneInfo, moment: &Value) -> PyResult {
        let (time, year) = seconds_and_year(own_moment(vm, &zone.as_value(), moment)?);
        let (setting, is_repeat) = zone.history.at_utc(time, year);
        let local = vm.binary(moment, setting.offset.value(), BinaryOp::Add)?;
        if !is_repeat {
            return Ok(local);
        }
        let fold = Dict::new();
        fold.define("fold", 1);
        vm.call_with_dict(&vm.get_attr(&local, intern!("replace"))?, &[], Some(&fold))
    }

    #[method]
    fn __reduce__(vm: &Vm, zone: &ZoneInfo) -> PyResult<Ref<Tuple>> {
        if zone.file.is_some() {
            let error = vm.import_from("pickle", "PicklingError")?;
            let class = error.downcast().unwrap_or(&exc::TypeError);
            return Err(vm.error(class, "Cannot pickle a ZoneInfo file from a file stream."));
        }
        let restore = vm.get_attr(&zone.as_value(), intern!("_unpickle"))?;
        Ok(tuple![restore, (&zone.key, i32::from(zone.is_cached.get()))])
    }

    /// Restore a pickled zone.
    #[classmethod("(key, from_cache, /)")]
    fn _unpickle(vm: &Vm, class: &Type, key: &Value, is_cached: bool) -> PyResult {
        if is_cached { vm.call_one(&class.as_value(), key) } else { no_cache(vm, class, key).map(Value::from) }
    }

    #[slot]
    fn __repr__(vm: &Vm, zone: &ZoneInfo) -> PyResult<String> {
        let class = zone.header().class().name();
        match &zone.file {
            Some(file) if zone.key.is_none() => Ok(format!("{class}.from_file({file})")),
            _ => Ok(format!("{class}(key={})", vm.repr(&zone.key)?)),
        }
    }

    #[slot]
    fn __str__(vm: &Vm, zone: &ZoneInfo) -> PyResult {
        zone.key.non_none().map_or_else(|| __repr__(vm, zone).map(String::into_value), |key| Ok(key.clone()))
    }
}
