//! Which nodes a pod fits, as the default scheduler's filters decide.
//!
//! Index a snapshot once with [`Cluster::new`], prepare each pod with [`Cluster::candidate`], and ask
//! the [`Candidate`] about nodes by their place in the snapshot. [`may_use`] needs neither.

mod candidate;
mod cluster;
mod neighbours;
mod node;
mod ports;
mod reason;
mod room;
mod spread;
mod summary;
mod unbound;
mod volumes;

pub use candidate::Candidate;
pub use cluster::{Cluster, Without};
pub use node::may_use;
pub use ports::HostPort;
pub use reason::{Blocker, Caveat, ClaimFault, Floor, Rejection, Unprovided};
pub use room::Amount;
pub use unbound::HOSTNAME;

#[cfg(test)]
mod tests;
