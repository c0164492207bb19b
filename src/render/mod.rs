//! Turns the reports' findings into text, JSON, Markdown, HTML and shell scripts.
//!
//! Nothing here prints. A renderer returns a value that can be displayed or serialised, and the
//! command line writes it out.

pub mod check;
pub mod columns;
pub mod drift;
pub mod explain;
mod fit_error;
pub mod gaps;
pub mod images;
pub mod import;
pub mod moves;
pub mod node_pools;
pub mod plan;
pub mod reasons;
pub mod refusal;
pub mod style;
pub mod survey;
pub mod wording;
