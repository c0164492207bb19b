//! Slips in a manifest's pod spec that would otherwise go unread, and so pass for a fit.

use json_patch::jsonptr::PointerBuf;
use serde_json::Value;

use crate::manifest::Field;
use crate::placement::Quantity;
use crate::policy::shape::nearest;

/// A field, and what is wrong with it.
pub type Typo = (PointerBuf, String);

/// Requests, limits and overhead that the API server would refuse.
pub fn bad_quantities(manifest: &Value, spec: &PointerBuf) -> Vec<Typo> {
    let mut owners = vec![spec.clone()];
    for list in ["initContainers", "containers"].map(|key| spec.with_trailing_token(key)) {
        let length = manifest.pointer(list.as_str()).and_then(Value::as_array).map_or(0, Vec::len);
        owners.extend((0..length).map(|index| list.with_trailing_token(index)));
    }
    let lists = owners.iter().flat_map(|owner| {
        let resources = owner.with_trailing_token("resources");
        ["requests", "limits"].map(|key| resources.with_trailing_token(key))
    });
    let mut typos = Vec::new();
    for list in lists.chain([spec.with_trailing_token("overhead")]) {
        let amounts = manifest.pointer(list.as_str()).and_then(Value::as_object);
        for (name, amount) in amounts.into_iter().flatten().filter(|(_, a)| !a.is_null()) {
            let text = amount.as_str().map_or_else(|| amount.to_string(), str::to_owned);
            let fault = match text.trim().parse::<Quantity>() {
                Ok(quantity) if quantity.millis() >= 0 => continue,
                Ok(_) => "negative".to_owned(),
                Err(cause) => cause.to_string(),
            };
            typos.push((list.with_trailing_token(name.as_str()), format!("`{text}` is {fault}")));
        }
    }
    typos
}

/// Keys that are nearly those that place a pod.
pub fn near_misses(manifest: &Value, spec: &PointerBuf) -> Vec<Typo> {
    let placing = || Field::NAMES.iter().copied().chain(["nodeName", "schedulingGates"]);
    // An operator's own fields may be named anything, so only a true pod spec is looked at.
    let fields = manifest.pointer(spec.as_str()).and_then(Value::as_object);
    let keys =
        fields.filter(|all| all.contains_key("containers")).into_iter().flat_map(|all| all.keys());
    // `hostname` is a field too, and close to `nodeName`.
    let unknown = keys.filter(|&key| key != "hostname" && !placing().any(|name| name == key));
    let typo = |key: &String| {
        let message = format!(
            "unknown field, so it is ignored; did you mean `{}`?",
            nearest(key, placing())?
        );
        Some((spec.with_trailing_token(key.as_str()), message))
    };
    unknown.filter_map(typo).collect()
}
