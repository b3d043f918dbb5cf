//! NetworkManager's ways of naming devices, as in its `nm_match_spec_device`.

use super::Device;

/// Whether a list such as `interface-name:cali*,except:type:wifi` surely takes in the device.
pub fn matches(specs: &[String], device: &Device) -> bool {
    let (mut wanted, mut only_exceptions) = (false, !specs.is_empty());
    for spec in specs {
        match spec.strip_prefix("except:") {
            Some(spec) if matches_one(spec, device) != Some(false) => return false,
            Some(_) => {}
            None => {
                only_exceptions = false;
                wanted |= matches_one(spec, device) == Some(true);
            }
        }
    }
    wanted || only_exceptions
}

/// `None` for a property that we do not know, such as the driver.
fn matches_one(spec: &str, device: &Device) -> Option<bool> {
    let has_mac = |mac: &str| device.mac.as_ref().map(|own| own.eq_ignore_ascii_case(mac));
    match spec.split_once(':') {
        None => Some(spec == "*" || spec == device.name),
        Some(("interface-name", name)) => Some(match name.strip_prefix('=') {
            Some(literal) => literal == device.name,
            None => is_like(name.trim_start_matches('~'), &device.name),
        }),
        Some(("type", kind)) => Some(kind == device.kind),
        Some(("mac", mac)) => has_mac(mac),
        Some((byte, _)) if byte.len() == 2 => has_mac(spec),
        Some(_) => None,
    }
}

/// Whether a profile's `match.interface-name` admits the name.
pub fn admits(patterns: &[String], name: &str) -> bool {
    let (barred, wanted): (Vec<_>, Vec<_>) = patterns.iter().partition(|p| p.starts_with('!'));
    let fits = |pattern: &&String| is_like(pattern.trim_start_matches(['!', '|', '&']), name);
    !barred.iter().any(fits) && (wanted.is_empty() || wanted.iter().any(fits))
}

fn is_like(pattern: &str, name: &str) -> bool {
    glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exception_beats_a_match() {
        let mac = Some("02:AB:00:00:00:01".into());
        let device =
            Device { name: "eth0".into(), kind: "ethernet".into(), mac, ..Device::default() };
        let takes = |list: &str| matches(&Vec::from_iter(list.split(',').map(Into::into)), &device);
        for list in ["*", "eth0", "interface-name:e*", "mac:02:ab:00:00:00:01", "except:type:wifi"]
        {
            assert!(takes(list), "{list}");
        }
        for list in ["e*", "interface-name:cali*", "*,except:type:ethernet", "*,except:driver:x"] {
            assert!(!takes(list), "{list}");
        }
    }
}
