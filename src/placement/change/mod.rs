//! What usher changes in a pod: the table of fields, and everything that is written once over it.
//!
//! A change is described, turned into a JSON Patch, recorded in an annotation, undone from that
//! record, and restored when an update leaves it out.

mod align;
mod annotations;
mod class_row;
mod describe;
mod digest;
mod entries;
mod entry;
mod managed_fields;
mod parent;
mod patch;
mod record;
mod released_record;
mod row;
mod table;
mod terms;

pub use annotations::patched_annotations;
pub use describe::{attributes_only_in, in_both, only_in, rules_only_in};
pub use digest::Digest;
pub use entries::{Resent, UndoLimits};
pub use managed_fields::ManagedFields;
pub use patch::Patch;
pub use record::{RECORD_ANNOTATION, Record, RecordOf, write_record};
pub use table::{
    frozen_spec_fields, is_changeable, patch_fields, restore, same_fields, sent_fields,
};
