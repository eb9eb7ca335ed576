//! A shop whose pricing rules are written in Python: `cargo run --example embed`.

use std::collections::BTreeMap;

use scoria::{Error, Runtime};

const RULES: &str = "
import shop

def total(basket):
    cents = sum(shop.price(item) * count for item, count in basket.items())
    return cents - cents // 10 if cents >= shop.DISCOUNT_FROM else cents
";

fn main() -> Result<(), Error> {
    let python = Runtime::start()?;

    let prices = BTreeMap::from([("apple", 40), ("cheese", 650)]);
    let shop = python.add_module("shop")?;
    shop.set("DISCOUNT_FROM", 1000)?;
    shop.define("price", move |(item,): (String,)| {
        prices.get(&*item).copied().ok_or_else(|| Error::new("LookupError", format!("we do not sell {item}")))
    })?;

    python.run(RULES)?;
    let total = python.main().get("total")?;
    let cents: u32 = total.call((BTreeMap::from([("apple", 5), ("cheese", 2)]),))?.extract()?;
    println!("the basket costs {cents} cents");
    assert_eq!(cents, 1350);

    let refusal = total.call((BTreeMap::from([("caviar", 1)]),)).unwrap_err();
    print!("{}", refusal.traceback()?);
    assert_eq!(refusal.to_string(), "LookupError: we do not sell caviar");

    python.finish()
}
