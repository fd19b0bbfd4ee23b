//! Why a call did not succeed, and what a user can do about it.

use super::{Call, Element};
use crate::failure::Failure;

const THROTTLED: &[&str] = &[
    "RequestLimitExceeded",
    "Throttling",
    "ThrottlingException",
    "TooManyRequestsException",
    "RequestThrottled",
    "RequestResourceCountExceeded",
    "PriorRequestNotComplete",
];
/// Another zone may do.
const NO_CAPACITY: &[&str] = &[
    "InsufficientInstanceCapacity",
    "InsufficientCapacity",
    "InsufficientHostCapacity",
    "InsufficientVolumeCapacity",
    "InsufficientFreeAddressesInSubnet",
    "UnfulfillableCapacity",
    "SpotMaxPriceTooLow",
    "Unsupported",
];
const DENIED: &[&str] = &["UnauthorizedOperation", "AccessDenied", "AccessDeniedException"];
const EXPIRED: &[&str] = &["ExpiredToken", "ExpiredTokenException", "RequestExpired"];
const UNRECOGNISED: &[&str] =
    &["AuthFailure", "InvalidClientTokenId", "SignatureDoesNotMatch", "UnrecognizedClientException"];
/// What the call would bring about is so already.
const REPEATED: &[&str] = &[
    "IdempotentParameterMismatch",
    "IdempotentInstanceTerminated",
    "InvalidSubnet.Conflict",
    "Resource.AlreadyAssociated",
    "RouteAlreadyExists",
];

#[derive(Debug, Clone)]
pub struct Refusal {
    /// AWS's own. Empty where it gave none.
    pub code: String,
    /// AWS may have acted all the same.
    pub unsure: bool,
    failure: Failure,
}

impl Refusal {
    pub(super) fn from_reply(call: Call, status: u16, body: &str) -> Self {
        let reply = Element::parse(body).unwrap_or_default();
        let first = |paths: &[&str]| paths.iter().map(|path| reply.text(path)).find(|text| !text.is_empty());
        let code = first(&["Errors/Error/Code", "Error/Code", "__type"]).unwrap_or_default();
        let code = code.rsplit('#').next().unwrap_or(code);
        let message = first(&["Errors/Error/Message", "Error/Message", "message", "Message"]).unwrap_or_default();
        let message = message.split(" Encoded authorization failure message").next().unwrap_or(message);
        let cause = match code {
            "" => format!("the answer had the status {status}, and was none of AWS's"),
            _ => format!("{code}: {message}").replace(char::is_control, " "),
        };
        let code = if code.is_empty() && status == 429 { "Throttling" } else { code };
        let failure = Failure::new(format!("AWS refused {}", call.action())).cause(cause);
        let mut refusal = Self { code: code.into(), unsure: false, failure };
        // Throttling and a lack of capacity come with a status of 5xx too.
        refusal.unsure = !(300..500).contains(&status) && !refusal.is_throttling() && !refusal.lacks_capacity();
        refusal.failure = refusal.advised(call);
        refusal
    }

    fn advised(&self, call: Call) -> Failure {
        let (failure, code) = (self.failure.clone(), self.code.as_str());
        match code {
            _ if self.is_throttling() || self.unsure => failure.cure("try again in a few minutes").transient(),
            _ if self.is_denial() => failure.cure(format!("allow {}; docs/aws.md has the whole policy", call.action())),
            _ if self.has_expired() => failure.cure("renew the credentials, and check this machine's clock"),
            _ if UNRECOGNISED.contains(&code) => {
                failure.cure("check the credentials, this machine's clock, and that the account has the region enabled")
            }
            _ if self.lacks_capacity() => failure.cure("try again later, or choose another instance type or region"),
            "OptInRequired" => failure.cure("subscribe the account to what the message names"),
            _ if code.ends_with("Exceeded") || code.starts_with("TooMany") => failure
                .cure("raise that limit in Service Quotas, or free some room; `sheerleg cleanup --expired` may help"),
            _ => failure.cure("correct what the message names, then run the command again"),
        }
    }

    /// No answer came. `sent` is whether the request may have arrived.
    pub(super) fn unanswered(call: Call, host: &str, cause: String, sent: bool) -> Self {
        let failure = Failure::new(format!("no answer from {host} to {}", call.action())).cause(&cause);
        let failure = match cause.to_lowercase().contains("certificate") {
            true => failure.cure("set AWS_CA_BUNDLE to the CA that signed the server's certificate"),
            false => failure.cure("check the region, this machine's network and HTTPS_PROXY").transient(),
        };
        Self { code: String::new(), unsure: sent, failure }
    }

    pub(super) fn is_throttling(&self) -> bool {
        THROTTLED.contains(&self.code.as_str())
    }

    pub(super) fn has_expired(&self) -> bool {
        EXPIRED.contains(&self.code.as_str())
    }

    pub fn is_transient(&self) -> bool {
        self.failure.is_transient()
    }

    pub fn is_denial(&self) -> bool {
        DENIED.contains(&self.code.as_str())
    }

    pub fn lacks_capacity(&self) -> bool {
        NO_CAPACITY.contains(&self.code.as_str())
    }

    pub fn is_not_found(&self) -> bool {
        self.code.ends_with("NotFound") || self.code == "Gateway.NotAttached"
    }

    pub fn is_repetition(&self) -> bool {
        self.code.contains("Duplicate") || REPEATED.contains(&self.code.as_str())
    }

    /// What is said of a resource that not every part of AWS has heard of yet.
    pub(super) fn may_be_early(&self) -> bool {
        let code = self.code.as_str();
        (self.is_not_found() && code != "InvalidAMIID.NotFound")
            || matches!(code, "InvalidSubnet" | "InvalidSecurityGroup" | "IncorrectInstanceState")
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self { code: String::new(), unsure: false, failure }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        refusal.failure
    }
}
