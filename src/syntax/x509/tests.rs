use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};

use super::*;

struct Made {
    pem: String,
    key_pem: String,
    issuer: Issuer<'static, KeyPair>,
}

fn make(name: &str, by: Option<&Made>) -> Made {
    let mut params = CertificateParams::new(["one.test".into(), "192.0.2.1".into()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.not_after = rcgen::date_time_ymd(2031, 2, 3);
    let key = KeyPair::generate().unwrap();
    let signed =
        by.map_or_else(|| params.self_signed(&key), |by| params.signed_by(&key, &by.issuer));
    Made {
        pem: signed.unwrap().pem(),
        key_pem: key.serialize_pem(),
        issuer: Issuer::new(params, key),
    }
}

fn read(made: &Made) -> Certificate {
    certificate(made.pem.as_bytes()).unwrap()
}

#[test]
fn reads_names_and_dates_through_text_and_crlf() {
    let leaf = make("leaf", Some(&make("ca", None)));
    let text = format!("a note\n{}{}-----BEGIN CERT", leaf.key_pem, leaf.pem).replace('\n', "\r\n");
    let found = certificate(text.as_bytes()).unwrap();
    assert_eq!([&found.subject, &found.issuer], ["CN=leaf", "CN=ca"]);
    assert_eq!(found.addresses, [IpAddr::from([192, 0, 2, 1])]);
    assert_eq!(found.not_after.to_string(), "2031-02-03T00:00:00Z");
}

#[test]
fn a_ca_of_the_same_name_is_another_ca() {
    let (ca, twin) = (make("ca", None), make("ca", None));
    let middle = make("middle", Some(&ca));
    let chain = [read(&make("leaf", Some(&middle))), read(&middle)];
    assert_eq!(is_trusted(&chain, &[read(&twin), read(&ca)]), Some(true));
    assert_eq!(is_trusted(&chain, &[read(&twin)]), Some(false));
    assert_eq!(is_trusted(&chain[..1], &[read(&ca)]), Some(false));
}

#[test]
fn a_key_belongs_to_its_own_certificate() {
    let (one, other) = (make("one", None), make("one", None));
    let found = key(one.key_pem.as_bytes()).unwrap();
    assert_eq!(found.belongs_to(&read(&one)), Some(true));
    assert_eq!(found.belongs_to(&read(&other)), Some(false));
}

#[test]
fn damage_is_named() {
    let Made { pem, key_pem, .. } = make("one", None);
    for (text, damage) in [
        ("\n".to_owned(), Damage::Empty),
        ("\0".repeat(900), Damage::Zeroed),
        (pem[..200].to_owned(), Damage::CutOff),
        (pem[..200].to_owned() + &"\0".repeat(300), Damage::CutOff),
        ("hello".to_owned(), Damage::NotPem),
        (format!("\u{feff}{pem}"), Damage::ByteOrderMark),
        (key_pem.clone(), Damage::NoCertificate),
        (pem.replacen("MII", "AAA", 1), Damage::Malformed),
    ] {
        assert_eq!(certificates(text.as_bytes()), Err(damage), "{text:?}");
    }
    assert_eq!(key(pem.as_bytes()), Err(Damage::NoKey));
    assert_eq!(key(&key_pem.as_bytes()[..90]), Err(Damage::CutOff));
    let locked = key_pem.replace("PRIVATE", "ENCRYPTED PRIVATE");
    assert_eq!(key(locked.as_bytes()), Err(Damage::Encrypted));
}
