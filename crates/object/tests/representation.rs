//! Tagged values and the exposure barrier.

use scoria_object::heap::expose::expose;
use scoria_object::prelude::*;
use scoria_object::thread::run_thread;
use scoria_object::value::{SMALL_INT_MAX, SMALL_INT_MIN};

#[test]
fn numbers_are_immediate_up_to_their_limits_and_exact_past_them() {
    run_thread(|_| {
        for (int, is_immediate) in
            [(SMALL_INT_MAX, true), (SMALL_INT_MAX + 1, false), (SMALL_INT_MIN, true), (i64::MIN, false)]
        {
            assert_eq!((Value::int(int).is_immediate(), Value::int(int).as_i64()), (is_immediate, Some(int)));
        }
        for (float, is_immediate) in [
            (0.0, true),
            (-0.0, true),
            (1e38, true),
            (1e39, false),
            (1e-39, false),
            (f64::INFINITY, true),
            (f64::NAN, false),
        ] {
            let value = Value::float(float);
            assert_eq!((value.is_immediate(), value.as_f64().map(f64::to_bits)), (is_immediate, Some(float.to_bits())));
        }
    });
}

#[test]
fn exposure_boxes_through_any_depth_and_keeps_identity() {
    run_thread(|_| {
        let inner = tuple![1_i64, 2.5];
        let list = List::from_vec(vec![Value::int(7), inner.to_value()]);
        list.push(list.to_value());
        expose(list.to_value());
        assert!(list.iter().chain(inner.iter().cloned()).all(|item| !item.is_immediate()));
        assert!(inner[0].is(&Value::int(1)) && inner[1].is(&Value::float(2.5)));
        assert_eq!(inner[0].id(), Value::int(1).id());
        list.clear();
    });
}

#[test]
fn a_store_into_an_exposed_list_exposes_the_value() {
    run_thread(|vm| {
        let (list, stored) = (List::new(), List::from_vec(vec![Value::int(1)]));
        expose(list.to_value());
        list.push(stored.to_value());
        list.extend(vm, tuple![2_i64].value()).unwrap();
        list.insert(vm, 0, Value::int(3)).unwrap();
        assert!(list.iter().chain(stored.iter()).all(|item| !item.is_immediate()));
        assert_eq!(list.len(), 3);
    });
}
