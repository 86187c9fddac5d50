//! `qnn-net-run`'s HTP config, and the backend-extensions file that names it.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::error::{Error, Result};
use crate::load::Input;
use crate::model::Kind;
use crate::model::htp_config::HtpConfig;
use crate::workspace::Workspace;

/// Takes either file.
pub fn open(workspace: &Workspace, path: &Path) -> Result<HtpConfig> {
    #[derive(Deserialize)]
    struct Extensions {
        backend_extensions: Named,
    }
    #[derive(Deserialize)]
    struct Named {
        config_file_path: Option<PathBuf>,
    }
    let input = Input::open(workspace, path)?;
    if input.kind != Kind::BackendExtensions {
        return read(&input);
    }
    let Some(named) = input.json::<Extensions>()?.backend_extensions.config_file_path else {
        return Ok(HtpConfig::default());
    };
    // It is often the path that the file will have on the phone.
    let beside = |name: &Path| path.with_file_name("").join(name);
    let places = [named.clone(), beside(&named), beside(named.file_name().unwrap_or_default().as_ref())];
    let found = places.into_iter().find(|place| workspace.is_file(place)).ok_or_else(|| {
        Error::file(path, format_args!("the HTP config that it names, {}, is not there", named.display()))
            .next("Put it beside this file, or give it to --config-file directly.")
    })?;
    read(&Input::open(workspace, &found)?)
}

pub fn read(input: &Input) -> Result<HtpConfig> {
    if matches!(input.kind, Kind::HtpConfig | Kind::OtherJson) {
        let mut config: HtpConfig = input.json()?;
        config.path = input.path.clone();
        if input.kind == Kind::HtpConfig || !config.has_only_foreign_keys() {
            return Ok(config);
        }
    }
    Err(input.wrong_kind("an HTP config"))
}
