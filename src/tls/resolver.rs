//! Hands rustls the current certificate, which can be swapped while connections stay open.

use std::sync::Arc;

use arc_swap::ArcSwapOption;
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

use super::Pair;

/// The pair being served. Clones share it. Handshakes fail until one is set.
#[derive(Clone, Debug, Default)]
pub struct Resolver(Arc<ArcSwapOption<Pair>>);

impl Resolver {
    /// Serves `pair` from the next handshake on, and says whether it differs from the last.
    pub fn set(&self, pair: Pair) -> bool {
        let pair = Arc::new(pair);
        self.0.swap(Some(pair.clone())).is_none_or(|last| last != pair)
    }

    /// The certificate and key being served, if there are any yet.
    pub fn current(&self) -> Option<Arc<Pair>> {
        self.0.load_full()
    }

    /// The settings of a server that uses this resolver: TLS 1.2 or 1.3, and only HTTP/1.1, which is
    /// all that the API server speaks to a Service.
    pub fn server_config(&self) -> Result<Arc<ServerConfig>, rustls::Error> {
        let mut config = ServerConfig::builder_with_provider(Arc::new(default_provider()))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(self.clone()));
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Arc::new(config))
    }
}

impl ResolvesServerCert for Resolver {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.load().as_ref().map(|pair| pair.certified.clone())
    }
}
