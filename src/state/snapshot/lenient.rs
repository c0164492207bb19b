//! Reading the parts of an object as the API server does, where a null is the same as no value.

use crate::placement::Text;

/// Declares structs whose fields are read from camelCase JSON, and may each be absent or null.
macro_rules! lenient {
    ($($(#[$meta:meta])* $vis:vis struct $name:ident {
        $($(#[$field_meta:meta])* $field:ident: $type:ty,)*
    })*) => {$(
        #[derive(Default, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        $(#[$meta])*
        $vis struct $name {$(
            #[serde(deserialize_with = "crate::placement::wire::or_default")]
            $(#[$field_meta])*
            $field: $type,
        )*}
    )*};
}
pub(in crate::state) use lenient;

/// Where kubectl would put an object that names no namespace.
pub(super) fn or_default_namespace(namespace: Text) -> Text {
    if namespace.is_empty() { Text::const_new("default") } else { namespace }
}
