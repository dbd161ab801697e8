//! The real Gitea.

mod actions;
mod images;
mod landing;
mod oauth;
mod people;
mod quirks;
mod screenshots;
mod server;
mod swarm;
mod teamwork;
mod tls;
mod with_claude;

use people::Gitea;

mod conformance {
    crate::conformance!(super::Gitea, served);
}
