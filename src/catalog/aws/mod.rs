//! What can be known of AWS without asking it.

mod images;
mod instance_types;

pub use images::{OfficialImage, os_hinted_at, os_of_official_name};
pub use instance_types::{VcpuQuota, arch_of_type};

use super::Arch;

/// Tags that begin so are sheerleg's own.
pub const TAG_PREFIX: &str = "sheerleg:";

/// Answers with the address that asked.
pub const ADDRESS_ECHO: &str = "https://checkip.amazonaws.com/";

/// Each partition's regions begin alike. GovCloud shares the usual domain.
const DOMAINS: [(&str, &str); 6] = [
    ("cn-", "amazonaws.com.cn"),
    ("eusc-", "amazonaws.eu"),
    ("us-iso-", "c2s.ic.gov"),
    ("us-isob-", "sc2s.sgov.gov"),
    ("us-isof-", "csp.hci.ic.gov"),
    ("eu-isoe-", "cloud.adc-e.uk"),
];

pub fn endpoint(service: &str, region: &str, fips: bool) -> String {
    let domain = DOMAINS.iter().find(|(start, _)| region.starts_with(start)).map_or("amazonaws.com", |found| found.1);
    // GovCloud's ordinary endpoints are its FIPS ones.
    let variant = if fips && !region.starts_with("us-gov-") { "-fips" } else { "" };
    format!("https://{service}{variant}.{region}.{domain}/")
}

/// By its form, so that new regions pass.
pub fn is_region(text: &str) -> bool {
    let Some((place, number)) = text.rsplit_once('-') else { return false };
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase());
    place.contains('-')
        && place.split('-').all(is_word)
        && number.bytes().all(|b| b.is_ascii_digit())
        && !number.is_empty()
}

/// Whether the text is a resource's id, such as `subnet-0a1b2c3d` for the kind `subnet`.
pub fn is_id(kind: &str, text: &str) -> bool {
    let digits = text.strip_prefix(kind).and_then(|rest| rest.strip_prefix('-'));
    digits.is_some_and(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// Whether a load balancer takes the character in a tag. EC2 takes any.
pub fn fits_balancer_tag(character: char) -> bool {
    character.is_alphanumeric() || " _.:/=+-@".contains(character)
}

/// As EC2 spells it.
pub fn arch_name(arch: Arch) -> &'static str {
    match arch {
        Arch::X86_64 => "x86_64",
        Arch::Aarch64 => "arm64",
    }
}
