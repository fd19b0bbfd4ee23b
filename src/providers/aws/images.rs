//! Finds the AMI that is asked for, and reads what its metadata says.

use super::api::{Call, Client, Element, Params};
use crate::catalog::aws::{OfficialImage, arch_name, is_id, os_hinted_at, os_of_official_name};
use crate::catalog::{Arch, Os};
use crate::failure::{Failure, Result};

const PAGE: usize = 1000;

#[derive(Debug, Clone, Copy)]
pub(super) struct Wish<'a> {
    pub os: Option<&'a Os>,
    pub arch: Arch,
    /// An id, or a pattern of names.
    pub image: Option<&'a str>,
    pub owner: Option<&'a str>,
}

#[derive(Debug, Clone)]
pub struct Image {
    pub id: String,
    pub name: String,
    pub os: Option<Os>,
    pub(super) root_device: String,
    /// Each of its EBS devices, with the size of its snapshot in GiB.
    pub(super) devices: Vec<(String, u64)>,
}

impl Wish<'_> {
    pub async fn resolve(self, client: &Client) -> Result<Image> {
        let found = match (self.image, self.os) {
            (Some(id), _) if is_id("ami", id) => self.by_id(client, id).await?.ok_or_else(|| {
                Failure::usage(format!("there is no AMI {id} in {}", client.region()))
                    .cure("an AMI's id holds in one region only; check it and `imageOwner`, or set `os` in its place")
            })?,
            (Some(pattern), _) => self.by_pattern(client, pattern).await?,
            (None, Some(os)) => self.official(client, os).await?,
            (None, None) => return Err(Failure::usage("the pool names no image").cure("set `os` or `image`")),
        };
        self.examine(&found)
    }

    async fn by_id(self, client: &Client, id: &str) -> Result<Option<Element>> {
        let params = Params::of("ImageId.1", id).list("Owner", self.owner);
        match client.list(Call::DescribeImages, &params, "imagesSet/item").await {
            Err(refusal) if refusal.code.starts_with("InvalidAMIID.") => Ok(None),
            listed => Ok(listed?.into_iter().next()),
        }
    }

    /// Anyone may publish an image under any name, so a search always names owners.
    async fn by_pattern(self, client: &Client, pattern: &str) -> Result<Element> {
        let vendor = self.os.and_then(|os| OfficialImage::of(os, self.arch)).map(|official| official.owner);
        let mut owners = self.owner.map_or_else(|| vec!["self", "amazon"], |owner| vec![owner]);
        owners.extend(vendor.filter(|vendor| self.owner.is_none() && *vendor != "amazon"));
        self.newest(client, pattern, &owners, |_| Some(0)).await
    }

    async fn official(self, client: &Client, os: &Os) -> Result<Element> {
        let official = OfficialImage::of(os, self.arch).ok_or_else(|| {
            Failure::usage(format!("{os} has no AMI outside the AWS Marketplace"))
                .cure("subscribe to one, and name it in the pool's `image`")
        })?;
        if let Some(parameter) = official.parameter.as_ref().filter(|_| self.owner.is_none())
            && let Some(id) = published(client, parameter).await?
            && let Some(found) = self.by_id(client, &id).await?
        {
            return Ok(found);
        }
        let owners = [self.owner.unwrap_or(official.owner)];
        self.newest(client, &official.pattern, &owners, |name| official.rank(name)).await
    }

    async fn newest(
        self,
        client: &Client,
        pattern: &str,
        owners: &[&str],
        rank: impl Fn(&str) -> Option<u32>,
    ) -> Result<Element> {
        let arch = arch_name(self.arch);
        let params = Params::filters(&[("name", &[pattern]), ("architecture", &[arch]), ("state", &["available"])]);
        // Public images count as deprecated after two years, and are still the last of their release.
        let params = params.list("Owner", owners).with("IncludeDeprecated", true).with("MaxResults", PAGE);
        let images = client.list(Call::DescribeImages, &params, "imagesSet/item").await?;
        let ranked = images.into_iter().filter_map(|image| Some((rank(image.text("name"))?, image)));
        let newest = ranked.max_by_key(|(rank, image)| (*rank, image.text("creationDate").to_owned()));
        newest.map(|(_, image)| image).ok_or_else(|| {
            Failure::usage(format!("{} has no {arch} AMI named `{pattern}`", client.region()))
                .cause(format!("the owners searched were {}", owners.join(", ")))
                .cure("set the pool's `image` to an AMI's id, or `imageOwner` to the account that publishes it here")
        })
    }

    fn examine(self, found: &Element) -> Result<Image> {
        let (id, name) = (found.text("imageId"), found.text("name"));
        let unfit = |why: String, cure: &str| Err(Failure::usage(format!("the AMI {id} {why}")).cure(cure));
        let (arch, state) = (found.text("architecture"), found.text("imageState"));
        if arch != arch_name(self.arch) {
            let why = format!("is for {arch}, and the instance type is {}", arch_name(self.arch));
            return unfit(why, "choose an image and an `instanceType` of one architecture, or set `os` alone");
        }
        if state != "available" {
            return unfit(format!("is {state}"), "wait until it is available, or choose another");
        }
        if found.text("platform").eq_ignore_ascii_case("windows") || found.text("rootDeviceType") == "instance-store" {
            return unfit("is not a Linux that boots from EBS".into(), "choose another `image`");
        }
        let named = os_of_official_name(name);
        if let Some((wanted, named)) = self.os.zip(named.as_ref()).filter(|(wanted, named)| wanted != named) {
            return unfit(format!("is {named}, and the pool says {wanted}"), "correct `os`, or remove it");
        }
        let hinted = || os_hinted_at(name).or_else(|| os_hinted_at(found.text("description")));
        let on_ebs = found.all("blockDeviceMapping/item").into_iter().filter(|device| !device.all("ebs").is_empty());
        let device =
            |found: &Element| (found.text("deviceName").into(), found.text("ebs/volumeSize").parse().unwrap_or(0));
        Ok(Image {
            id: id.into(),
            name: name.replace(char::is_control, " "),
            os: self.os.cloned().or(named).or_else(hinted),
            root_device: found.text("rootDeviceName").into(),
            devices: on_ebs.map(device).collect(),
        })
    }
}

/// Absent where the region lacks the parameter or the caller may not read it. A search by name then does as well.
async fn published(client: &Client, parameter: &str) -> Result<Option<String>> {
    match client.call(Call::GetParameter, &Params::of("Name", parameter)).await {
        Err(refusal) if refusal.is_not_found() || refusal.is_denial() => Ok(None),
        answer => Ok(Some(answer?.text("Parameter/Value").to_owned()).filter(|id| is_id("ami", id))),
    }
}
