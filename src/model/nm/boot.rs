//! Which profile each device gets at the next boot, as in NetworkManager's `nm-policy.c`.

use std::{cmp::Reverse, sync::LazyLock};

use super::{Device, NetworkManager, Profile, ProfileSettings, Refusal, is_ovn_profile, spec};
use crate::{model::Gap, syntax::Origin};

static MADE_UP: LazyLock<ProfileSettings> = LazyLock::new(ProfileSettings::default);

pub enum Boot<'a> {
    Profile(&'a Profile),
    /// One that has no file: made up for DHCP, or kept by a plugin that we do not read.
    Implicit(&'a ProfileSettings),
    /// The config leaves the device alone.
    Unmanaged(&'a Origin),
    /// With the profile that was meant for it, if there is one.
    Down(Option<&'a Profile>),
}

impl<'a> Boot<'a> {
    pub fn settings(&self) -> Option<&'a ProfileSettings> {
        match *self {
            Self::Profile(profile) => Some(&profile.settings),
            Self::Implicit(settings) => Some(settings),
            Self::Unmanaged(_) | Self::Down(_) => None,
        }
    }
}

impl Profile {
    /// Whether NetworkManager has it after a boot.
    pub fn loads_at_boot(&self) -> bool {
        self.refused.is_none() && !self.volatile && !self.shadowed
    }

    /// Whether the device runs on it now.
    pub fn is_active_on(&self, device: &Device) -> bool {
        // Before 1.12 it names no file, and a cloud image's ifcfg file has no UUID.
        let only_by_name = self.uuid.is_none() && device.file.is_none() && !device.unsaved;
        device.file.as_ref() == Some(&self.path)
            || self.uuid.as_ref() == Some(&device.uuid)
            || only_by_name && self.interface.as_ref() == Some(&device.name)
    }

    pub fn fits(&self, device: &Device, all: &[Device]) -> bool {
        let is_its_own = self.is_active_on(device);
        let taken = || !is_its_own && all.iter().any(|other| self.is_active_on(other));
        // A bond's port, or a cloned address, hides the MAC address that the profile names.
        let mac_fits = |mac: &String| match &device.mac {
            Some(own) => own.eq_ignore_ascii_case(mac),
            None => is_its_own || self.interface.is_some(),
        };
        (self.kind.is_empty() || self.kind == device.kind)
            && self.interface.as_ref().map_or_else(|| !taken(), |name| *name == device.name)
            && self.mac.as_ref().is_none_or(mac_fits)
            && spec::admits(&self.patterns, &device.name)
    }
}

impl NetworkManager {
    /// The devices that it runs now; none while it is down.
    pub fn devices(&self) -> Result<&[Device], Gap> {
        Ok(self.running.get()?.as_ref().map_or(&[], |running| &running.devices))
    }

    pub fn at_boot<'a>(&'a self, device: &'a Device, all: &[Device]) -> Result<Boot<'a>, Gap> {
        let (config, profiles) = (self.config.get()?, self.profiles.get()?);
        if let Some(list) = config.unmanaged.iter().find(|list| spec::matches(&list.value, device))
        {
            return Ok(Boot::Unmanaged(&list.origin));
        }
        if device.file.as_deref().is_some_and(is_ovn_profile) {
            return Ok(Boot::Implicit(&device.loaded));
        }
        let fitting = || profiles.iter().filter(|profile| profile.fits(device, all));
        let released = |p: &&Profile| matches!(p.refused, Some(Refusal::NotControlled(_)));
        if let Some(profile) = fitting().filter(released).find(|p| p.interface.is_some()) {
            return Ok(Boot::Down(Some(profile)));
        }
        let loaded = || fitting().filter(|profile| profile.loads_at_boot());
        // A port brings up its controller.
        let has_ports =
            ["bond", "bridge", "team", "ovs-bridge", "ovs-port"].contains(&&*device.kind);
        let best = (loaded().filter(|p| p.autoconnect || has_ports && p.is_active_on(device)))
            .max_by_key(|profile| {
                (
                    profile.priority,
                    profile.is_active_on(device),
                    profile.last_used,
                    Reverse(&profile.uuid),
                )
            });
        if let Some(profile) = best {
            return Ok(Boot::Profile(profile));
        }
        let own = profiles.iter().filter(|profile| profile.is_active_on(device));
        let own = own.min_by_key(|profile| (profile.shadowed, profile.volatile));
        if own.is_none() && !device.unsaved && device.file.is_none() {
            return Ok(Boot::Implicit(&device.loaded));
        }
        // A made-up profile serves only where the address comes from DHCP already.
        let made_up = device.kind == "ethernet"
            && device.applied.known().unwrap_or(&device.loaded).ip[0].is_automatic()
            && loaded().next().is_none()
            && !spec::matches(&config.no_auto_default, device);
        if made_up || device.generated && own.is_none_or(|profile| profile.volatile) {
            return Ok(Boot::Implicit(&MADE_UP));
        }
        Ok(Boot::Down(own.or_else(|| fitting().next())))
    }

    /// The devices that come up at the next boot, each with its settings, the main one first.
    pub fn booted<'a>(
        &'a self,
        devices: &'a [Device],
    ) -> Result<Vec<(&'a ProfileSettings, &'a Device)>, Gap> {
        let up = |device| Ok(self.at_boot(device, devices)?.settings().map(|s| (s, device)));
        devices.iter().map(up).filter_map(Result::transpose).collect()
    }

    /// Those that it asks for a hostname, in order. Before 1.30 that is only the main one.
    pub fn naming_devices(&self) -> Result<Vec<(&ProfileSettings, &Device)>, Gap> {
        let mut devices = self.booted(self.devices()?)?;
        devices.retain(|(_, device)| device.is_main || self.is_at_least([1, 30, 0]));
        Ok(devices)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_with_no_uuid_is_known_by_its_interface_where_no_file_is_named() {
        let profile = Profile { interface: Some("eth0".into()), ..Profile::default() };
        let device = Device { name: "eth0".into(), uuid: "made-up".into(), ..Device::default() };
        assert!(profile.is_active_on(&device));
        assert!(!profile.is_active_on(&Device { unsaved: true, ..device.clone() }));
        assert!(!profile.is_active_on(&Device { file: Some("/other".into()), ..device }));
    }
}
