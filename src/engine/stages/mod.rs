//! The stages of a decision. Each is a function over the draft, and `decide` gives their order.

pub mod additions;
pub mod attributes;
pub mod classes;
pub mod defaults;
pub mod exclusion;
pub mod matching;
pub mod pins;
pub mod removal;
pub mod required;
pub mod soundness;
pub mod tolerations;
pub mod violations;
