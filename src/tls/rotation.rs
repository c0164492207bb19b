//! Decides when to make, publish and serve the webhook's certificate in a cluster. It does no I/O.
//!
//! Each certificate gets a CA of its own, whose key is thrown away. So the first start, a renewal and
//! a repair all take the same steps:
//!
//! 1. Store a new certificate and CA in the Secret.
//! 2. Publish the CA in each `caBundle`, beside the CAs that are already there.
//! 3. Serve the certificate, once every API server has had time to see its CA.
//! 4. Drop the old CAs, once every replica has had time to switch.

use std::time::Duration;

use jiff::Timestamp;

use super::{Certificate, Error, Pair};

/// How long API servers get to notice a new `caBundle`.
const SETTLE: Duration = Duration::from_secs(10);
/// How long replicas get to stop serving the old certificate.
const OVERLAP: Duration = Duration::from_mins(5);
/// A sleep does not count the time that a machine is suspended, so look at the clock this often.
const LONGEST_WAIT: Duration = Duration::from_mins(10);
/// The most CAs in a `caBundle`, which would otherwise grow if something kept deleting the Secret.
const MOST_AUTHORITIES: usize = 8;

/// What the Secret holds.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredCertificate {
    /// The serving certificate and its key.
    pub pair: Pair,
    /// The CA that signed the certificate, and then the older CAs that are still to be trusted.
    pub authorities: Vec<Certificate>,
}

/// What one replica has just read of the cluster, and what it is serving.
pub struct ObservedCertificates<'a> {
    /// `None` when the Secret is missing or unreadable.
    pub stored: Option<&'a StoredCertificate>,
    /// Each webhook's `caBundle`.
    pub bundles: &'a [Vec<Certificate>],
    /// What this replica serves.
    pub serving: Option<&'a Pair>,
}

/// What a replica should do next.
#[derive(Debug, PartialEq)]
pub enum RotationStep {
    /// Write the Secret, unless another replica has written it since it was read.
    Store(StoredCertificate),
    /// Make this every webhook's `caBundle`.
    Publish(Vec<Certificate>),
    /// Use this certificate for new connections.
    Serve(Pair),
    /// Look again after this long, or when something changes.
    Wait(Duration),
}

/// One replica's progress through those steps.
pub struct Rotation {
    name: String,
    lifetime: Duration,
    /// The stored pair, and since when this replica has seen every webhook trust it.
    trusted: Option<(Pair, Timestamp)>,
}

impl Rotation {
    /// A rotation of certificates that last `lifetime` and are valid for the DNS name `name`.
    pub fn new(name: String, lifetime: Duration) -> Self {
        Self { name, lifetime, trusted: None }
    }

    /// Decides on the next step. The caller takes it, reads the cluster again, and asks again.
    pub fn next(
        &mut self,
        observed: &ObservedCertificates<'_>,
        now: Timestamp,
    ) -> Result<RotationStep, Error> {
        let Some(stored) = observed.stored.filter(|stored| self.is_sound(stored, now)) else {
            return self.renew(observed, now).map(RotationStep::Store);
        };
        if observed.bundles.iter().any(|bundle| *bundle != stored.authorities) {
            self.trusted = None;
            return Ok(RotationStep::Publish(stored.authorities.clone()));
        }
        self.trusted.take_if(|(pair, since)| *pair != stored.pair || *since > now);
        let (_, since) = self.trusted.get_or_insert_with(|| (stored.pair.clone(), now));
        let trusted_for = now.duration_since(*since).unsigned_abs();

        // Renewal starts with a third of the lifetime left, and both waits must fit into that.
        let (settle, overlap) = (SETTLE.min(self.lifetime / 12), OVERLAP.min(self.lifetime / 4));
        if observed.serving != Some(&stored.pair) {
            let old_works =
                observed.serving.is_some_and(|old| self.trusts(&stored.authorities, old, now));
            return Ok(if old_works && trusted_for < settle {
                RotationStep::Wait(settle - trusted_for)
            } else {
                RotationStep::Serve(stored.pair.clone())
            });
        }
        Ok(match stored.authorities.as_slice() {
            [_, _, ..] if trusted_for < overlap => RotationStep::Wait(overlap - trusted_for),
            [current, _, ..] => RotationStep::Store(StoredCertificate {
                pair: stored.pair.clone(),
                authorities: vec![current.clone()],
            }),
            _ => RotationStep::Wait(LONGEST_WAIT.min(self.lifetime / 30)),
        })
    }

    /// Whether the Secret's certificate is trusted under its own CA, and neither is due for renewal.
    fn is_sound(&self, stored: &StoredCertificate, now: Timestamp) -> bool {
        let signer = stored.authorities.get(..1).unwrap_or_default();
        self.trusts(signer, &stored.pair, now)
            && !signer.iter().chain([stored.pair.certificate()]).any(|each| each.is_due(now))
    }

    fn trusts(&self, bundle: &[Certificate], pair: &Pair, now: Timestamp) -> bool {
        let roots: Vec<_> = bundle.iter().filter(|root| root.is_valid_at(now)).cloned().collect();
        pair.verify(&roots, &self.name, now).is_ok()
    }

    /// Makes a new certificate and CA. The CAs that the webhooks trust today are kept, because other
    /// replicas may still be serving a certificate that one of them signed.
    fn renew(
        &self,
        observed: &ObservedCertificates<'_>,
        now: Timestamp,
    ) -> Result<StoredCertificate, Error> {
        let authority = Pair::new_authority(now, self.lifetime)?;
        let mut authorities = vec![authority.certificate().clone()];
        for old in observed.bundles.iter().flatten().filter(|old| old.is_valid_at(now)) {
            if authorities.len() < MOST_AUTHORITIES && !authorities.contains(old) {
                authorities.push(old.clone());
            }
        }
        Ok(StoredCertificate {
            pair: authority.issue(&[&self.name], now, self.lifetime)?,
            authorities,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAME: &str = "usher.usher-system.svc";
    const LIFETIME: Duration = Duration::from_hours(1);
    const TICK: Duration = Duration::from_secs(5);

    /// Two replicas, and an API server that learns of each `caBundle` one tick late.
    struct World {
        now: Timestamp,
        stored: Option<StoredCertificate>,
        bundles: [Vec<Certificate>; 1],
        known_to_server: Vec<Certificate>,
        replicas: [(Rotation, Option<Pair>); 2],
    }

    impl World {
        fn started() -> Self {
            let mut world = Self {
                now: "2030-01-01T00:00:00Z".parse().unwrap(),
                stored: None,
                bundles: [Vec::new()],
                known_to_server: Vec::new(),
                replicas: [(); 2].map(|()| (Rotation::new(NAME.into(), LIFETIME), None)),
            };
            world.tick();
            world
        }

        fn tick(&mut self) {
            self.now += TICK;
            self.known_to_server = self.bundles[0].clone();
            for (rotation, serving) in &mut self.replicas {
                for steps in 0.. {
                    assert!(steps < 5, "a replica never comes to rest");
                    let (stored, bundles) = (self.stored.as_ref(), &self.bundles);
                    let observed =
                        ObservedCertificates { stored, bundles, serving: serving.as_ref() };
                    match rotation.next(&observed, self.now).unwrap() {
                        RotationStep::Store(stored) => self.stored = Some(stored),
                        RotationStep::Publish(bundle) => self.bundles = [bundle],
                        RotationStep::Serve(pair) => *serving = Some(pair),
                        RotationStep::Wait(_) => break,
                    }
                }
            }
        }

        fn run_with_no_failed_handshake(&mut self, time: Duration) {
            for _ in 0..time.as_secs() / TICK.as_secs() {
                self.tick();
                for (rotation, serving) in &self.replicas {
                    let pair = serving.as_ref().unwrap();
                    assert!(rotation.trusts(&self.known_to_server, pair, self.now), "{}", self.now);
                    assert!(rotation.trusts(&self.bundles[0], pair, self.now), "{}", self.now);
                }
            }
        }

        fn the_only_authority(&self) -> Certificate {
            let stored = self.stored.as_ref().unwrap();
            assert!(self.replicas.iter().all(|(_, pair)| pair.as_ref() == Some(&stored.pair)));
            assert_eq!(self.bundles[0], stored.authorities);
            assert_eq!(stored.authorities.len(), 1);
            stored.authorities[0].clone()
        }
    }

    #[test]
    fn a_certificate_is_kept_until_due_and_renewed_with_no_failed_handshake() {
        let mut world = World::started();
        let first = world.the_only_authority();
        world.run_with_no_failed_handshake(LIFETIME / 2);
        assert_eq!(world.the_only_authority(), first);
        world.run_with_no_failed_handshake(LIFETIME / 2);
        assert_ne!(world.the_only_authority(), first);
    }

    #[test]
    fn a_lost_or_wrong_secret_is_replaced_with_no_failed_handshake() {
        let mistakes: [fn(Timestamp) -> Option<StoredCertificate>; 4] = [
            |_| None,
            |now| Some(stored(NAME, now - LIFETIME * 2)),
            |now| Some(stored("other.example", now)),
            |now| Some(StoredCertificate { pair: stored(NAME, now).pair, ..stored(NAME, now) }),
        ];
        for mistake in mistakes {
            let mut world = World::started();
            let first = world.the_only_authority();
            world.stored = mistake(world.now);
            world.run_with_no_failed_handshake(OVERLAP + SETTLE);
            assert_ne!(world.the_only_authority(), first);
        }
    }

    #[test]
    fn a_blanked_bundle_is_refilled_with_the_same_authority() {
        let mut world = World::started();
        let first = world.the_only_authority();
        world.bundles = [Vec::new()];
        world.tick();
        assert_eq!(world.the_only_authority(), first);
    }

    #[test]
    fn an_expired_certificate_is_left_at_once() {
        let mut world = World::started();
        world.now += LIFETIME * 2;
        world.tick();
        assert!(world.the_only_authority().is_valid_at(world.now));
    }

    fn stored(name: &str, now: Timestamp) -> StoredCertificate {
        let nothing = ObservedCertificates { stored: None, bundles: &[], serving: None };
        Rotation::new(name.into(), LIFETIME).renew(&nothing, now).unwrap()
    }
}
