//! Reading the parts of an object as the API server does, where a null is the same as no value.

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
pub(super) use lenient;
