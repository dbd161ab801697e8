//! An entry of `workspace.network`.

use std::fmt;

use url::Host;

#[derive(Debug, PartialEq)]
pub struct Address {
    /// A name may start with `*.`.
    host: Host,
    port: Option<u16>,
}

impl Address {
    /// Accepts no more than srt does. A loopback address needs its port, so that it never opens them all.
    pub fn parse(entry: &str) -> Option<Self> {
        let entry = entry.trim().to_lowercase();
        let with_port = if entry.ends_with(']') { None } else { entry.rsplit_once(':') };
        let (text, port) = match with_port {
            Some((text, port)) if !port.starts_with(['0', '+']) => (text, Some(port.parse().ok()?)),
            Some(_) => return None,
            None => (entry.as_str(), None),
        };
        // Only the usual spelling: `127.1` and `b%75y.example` would never match a connection.
        let address = Self { host: Host::parse(text).ok().filter(|host| host.to_string() == text)?, port };
        let is_label = |label: &str| {
            !label.is_empty() && label.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter))
        };
        let name = text.strip_prefix("*.").unwrap_or(text);
        let is_valid = !address.is_name() || name.contains('.') && name.split('.').all(is_label);
        (is_valid && (port.is_some() || !address.is_loopback())).then_some(address)
    }

    /// The entry that would allow a connection to `host:port`. A name is allowed on every port.
    pub fn of_connection(to: &str) -> Option<Self> {
        if to.contains('*') {
            return None;
        }
        let (host, port) = to.rsplit_once(':')?;
        let host = host.trim_matches(['[', ']']).trim_end_matches('.');
        let address =
            Self::parse(&if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") })?;
        let port = if address.is_name() { None } else { address.port };
        Some(Self { port, ..address })
    }

    /// Neither a number nor `localhost`.
    pub fn is_name(&self) -> bool {
        matches!(self.host, Host::Domain(_)) && !self.is_loopback()
    }

    fn is_loopback(&self) -> bool {
        match &self.host {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(address) => address.is_loopback() || address.is_unspecified(),
            Host::Ipv6(address) => address.is_loopback() || address.is_unspecified(),
        }
    }

    /// Whether a program expects it on 127.0.0.1, and so goes there without asking a proxy.
    pub fn is_forwarded(&self) -> bool {
        ["localhost", "127.0.0.1"].contains(&self.host.to_string().as_str())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}{}", self.host, self.port.map(|port| format!(":{port}")).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_a_host_with_or_without_a_port() {
        for good in
            [" Example.ORG ", "*.example.org", "a.example:8443", "127.0.0.1:80", "localhost:80", "[::1]:80", "10.0.0.1"]
        {
            assert_eq!(Address::parse(good).map(|address| address.to_string()), Some(good.trim().to_lowercase()));
        }
        let bad = "|*|*.org|*.localhost:80|a.*.org|*a.org|intranet|.a.org|a.org.|a.org/b|https://a.org|me@a.org|\
                   a.org:|a.org:0|a.org:080|a.org:65536|a b.org|a.org,b.org|127.0.0.1|localhost|[::1]|::1|127.1:80|\
                   10.0.0.0/8|bücher.example";
        for entry in bad.split('|') {
            assert_eq!(Address::parse(entry), None, "{entry}");
        }
    }

    #[test]
    fn a_refused_connection_gives_the_entry_that_allows_it() {
        let table = [
            ("A.example.:443", Some("a.example")),
            ("127.0.0.1:81", Some("127.0.0.1:81")),
            ("::1:81", Some("[::1]:81")),
            ("*.example.org:443", None),
            ("`x`.example:443", None),
        ];
        for (to, entry) in table {
            assert_eq!(Address::of_connection(to).map(|address| address.to_string()).as_deref(), entry, "{to}");
        }
    }
}
