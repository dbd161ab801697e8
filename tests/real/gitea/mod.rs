//! The real Gitea.

mod actions;
mod people;
mod quirks;
mod server;

use people::Gitea;

mod conformance {
    crate::conformance!(super::Gitea, served);
}

mod landing {
    crate::landing_conformance!(super::Gitea);
}
