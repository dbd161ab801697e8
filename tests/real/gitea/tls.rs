//! Gitea behind TLS, with a private certificate authority.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use super::Gitea;
use super::server::{BOT_SCOPES, SERVER};
use crate::support::hosted::{Ci, Hosted};
use crate::support::{Text, World, wait_until};

const CERTIFY: &str = "
key='-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2'
openssl req -x509 $key -subj /CN=Authority -keyout authority.key -out authority.pem
openssl req -x509 $key -subj /CN=127.0.0.1 -keyout server.key -out server.pem -CA authority.pem -CAkey authority.key \
  -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -addext extendedKeyUsage=serverAuth
";

struct Front(Child);

impl Front {
    fn start(world: &World, port: u16) -> Self {
        let made = Command::new("bash").args(["-ec", CERTIFY]).current_dir(world.path("")).output().unwrap();
        assert!(made.status.success(), "{made:?}");
        let listen =
            format!("OPENSSL-LISTEN:{port},bind=127.0.0.1,fork,nodelay,verify=0,cert=server.pem,key=server.key");
        let mut socat = Command::new("socat");
        socat.args([listen, SERVER.url.replace("http://", "TCP:")]).current_dir(world.path("")).stderr(Stdio::null());
        let front = Self(socat.spawn().unwrap());
        wait_until("socat listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        front
    }
}

impl Drop for Front {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn any_usual_setting_for_a_private_authority_serves_both_the_api_and_git() {
    let token = SERVER.token("bot", BOT_SCOPES);
    let gitea = Gitea::start_in("owner", World::builder(), |builder| builder.env("GITEA_TOKEN", &token));
    let world = &gitea.world;
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let _front = Front::start(world, port);
    let site = format!("https://127.0.0.1:{port}");
    world.git(&["remote", "set-url", "origin", &format!("{site}/{}.git", gitea.repository)]);
    let authority = world.path("authority.pem");
    let once_with = |variable: &str| {
        let mut command = world.dispatch_command(&["once", "--json"]);
        command.env(variable, &authority);
        world.start(command).finish().tick()
    };
    gitea.approved("Add the feature");

    let refusal = world.dispatch(&["doctor"]).exits(69);
    refusal.stdout.has("certificate").has("http.sslCAInfo");

    once_with("SSL_CERT_FILE").is("waiting");
    gitea.report_ci(&gitea.only_pull().head, Ci::Green);
    once_with("GIT_SSL_CAINFO").is("ready");

    world.git(&["config", &format!("http.{site}.sslCAInfo"), authority.to_str().unwrap()]);
    gitea.squash_merge(2);
    world.once().is("idle");
    assert!(!gitea.issue(1).open);
    assert_eq!(gitea.git(&["branch", "--remotes", "--list", "*/agent/*"]), "", "git did not delete the branch");
}
