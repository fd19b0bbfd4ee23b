//! Rehearses the calls that create, with `DryRun`.

use futures::future::join_all;

use super::Aws;
use super::api::{CONSISTENCY, Call, Params};
use super::identity::Found;
use super::instances::interface;
use super::intent::random_id;
use super::inventory::{NETWORK, NODES, Scope};
use super::key_pair;
use super::order::Order;
use super::resource::Kind;
use super::site::{self, GivenSubnet};
use super::tags::Stamp;
use super::teardown::Teardown;
use crate::failure::Failure;
use crate::progress::Silence;
use crate::providers::Work;
use crate::spec::Pool;

/// Stand-ins for what does not exist yet.
const SOME_VPC: &str = "vpc-00000000000000000";
const SOME_KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";

impl Aws<'_> {
    /// Only a denial counts: any other answer may be about a stand-in.
    pub(super) async fn check_permissions(
        &self,
        found: &Found<'_>,
        subnet: Option<&GivenSubnet>,
        orders: &[(&Pool, &Order)],
    ) -> Vec<Failure> {
        let (client, inventory, id) = (&found.account.client, &found.inventory, random_id());
        // Policies often demand certain tags.
        let mut tags = self.naming_tags(&id, &found.account.owner, NODES);
        tags.extend(Stamp::new(self.settings, &found.earlier_tag_keys).wanted);
        let vpc = subnet.map(|subnet| &*subnet.vpc).or(inventory.vpc().map(|vpc| &*vpc.id)).unwrap_or(SOME_VPC);
        let (in_vpc, range) = (Params::of("VpcId", vpc), site::free_range(self.spec).unwrap_or_default());
        let group = in_vpc.clone().with("GroupName", &id).with("GroupDescription", NODES);
        let mut creations = vec![(Kind::SecurityGroup, Call::CreateSecurityGroup, group)];
        if self.settings.key_name.is_none() {
            creations.push((Kind::KeyPair, Call::ImportKeyPair, key_pair::import(&id, SOME_KEY)));
        }
        if self.settings.subnet.is_none() && inventory.find(Kind::RouteTable, NETWORK).is_none() {
            creations.extend([
                (Kind::Vpc, Call::CreateVpc, Params::of("CidrBlock", range)),
                (Kind::Gateway, Call::CreateInternetGateway, Params::default()),
                (Kind::RouteTable, Call::CreateRouteTable, in_vpc.clone()),
                (Kind::Subnet, Call::CreateSubnet, in_vpc.with("CidrBlock", range)),
            ]);
        }
        creations.retain(|(kind, ..)| inventory.all(*kind).next().is_none());
        let creations = creations.into_iter().map(|(kind, call, params)| (call, params.and(kind.tagged(&tags))));

        let own_subnet = inventory.all(Kind::Subnet).next().map(|own| interface(&own.id, true));
        let network = subnet.map(|subnet| interface(&subnet.id, subnet.public)).or(own_subnet);
        let launches = orders.iter().map(|(pool, order)| {
            (Call::RunInstances, order.params(pool, tags.clone()).records("NetworkInterface", network.clone()))
        });
        let rehearse = async |(call, params): (Call, Params)| client.call(call, &params.with("DryRun", true)).await;
        let answers = join_all(creations.chain(launches).map(&rehearse)).await;
        // AWS answers every dry run with an error. Some services that imitate it carry the call out.
        if answers.iter().any(Result::is_ok) {
            let work = Work { parallel: 1, progress: &Silence };
            let undo = Teardown { client, scope: Scope::Id(&id), work: &work, patience: CONSISTENCY, requests: None };
            if let Err(failure) = undo.run().await {
                return vec![failure];
            }
        }
        let mut refusals: Vec<_> = answers.into_iter().filter_map(Result::err).collect();
        refusals.extend(inventory.elb_denial.clone().filter(|_| self.spec.provider_balances()));
        refusals
            .into_iter()
            .filter(|refusal| refusal.is_denial() || refusal.code == "OptInRequired")
            .map(Failure::from)
            .collect()
    }
}
