//! OAuth tokens, with the scopes of a personal one. Gitea spends half its time hashing a personal token for each request.

use serde_json::{Value, json};
use url::Url;

use super::people::text;
use super::server::Server;

const CALLBACK: &str = "http://127.0.0.1/callback";

pub fn token(server: &Server, login: &str, scopes: &[&str]) -> String {
    let wanted = json!({"name": login, "redirect_uris": [CALLBACK], "confidential_client": true});
    let app = server.call(&server.owner, "POST", "/user/applications/oauth2", wanted);
    let id = text(&app["client_id"]);
    let secret = text(&app["client_secret"]);
    let scope = scopes.join(" ");
    let fields = [("client_id", &*id), ("redirect_uri", CALLBACK), ("scope", &scope), ("state", "none")];
    let agent: ureq::Agent = ureq::Agent::config_builder().max_redirects(0).proxy(None).build().into();
    let url = |step: &str| format!("{}/login/oauth/{step}", server.url);

    let asking = agent.get(url("authorize")).query_pairs(fields).query("response_type", "code");
    let page = asking.header("X-WEBAUTH-USER", login).call().unwrap();
    let cookies = page.headers().get_all("set-cookie").iter();
    let cookies = cookies.filter_map(|cookie| cookie.to_str().ok()?.split(';').next()?.split_once('='));
    let cookies: std::collections::BTreeMap<&str, &str> = cookies.collect();
    let granted = agent
        .post(url("grant"))
        .header("X-WEBAUTH-USER", login)
        .header("Cookie", cookies.iter().map(|(name, value)| format!("{name}={value}; ")).collect::<String>())
        .send_form(fields.into_iter().chain([("granted", "true"), ("_csrf", cookies["_csrf"])]))
        .unwrap();

    let callback = Url::parse(granted.headers()["location"].to_str().unwrap()).unwrap();
    let code = callback.query_pairs().find(|(name, _)| name == "code").unwrap().1;
    let proof = [("grant_type", "authorization_code"), ("client_secret", &secret), ("code", &code)];
    let mut answer = agent.post(url("access_token")).send_form(fields.into_iter().chain(proof)).unwrap();
    text(&serde_json::from_str::<Value>(&answer.body_mut().read_to_string().unwrap()).unwrap()["access_token"])
}
