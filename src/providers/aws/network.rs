//! The cluster's own VPC: a gateway, a route to it, and a subnet in each zone that is used.

use std::collections::HashMap;

use ipnet::Ipv4Net;
use tokio::sync::{Mutex, OnceCell};

use super::api::{Call, Params};
use super::build::{Build, Creation};
use super::inventory::NETWORK;
use super::resource::{Kind, Resource};
use super::site::{self, default_route, serves};
use crate::failure::{Failure, Result};

pub(super) struct Network {
    pub vpc: String,
    /// Whether nodes get public addresses.
    pub public: bool,
    /// Of a VPC of the cluster's own.
    range: Option<Ipv4Net>,
    table: OnceCell<Resource>,
    /// By zone. Locked while one is made, so that launches side by side share it.
    subnets: Mutex<HashMap<String, String>>,
}

impl Build<'_> {
    pub(super) async fn network(&self) -> Result<Network> {
        let table = OnceCell::new();
        if let Some(given) = self.subnet {
            let subnets = Mutex::new([(given.zone.clone(), given.id.clone())].into());
            return Ok(Network { vpc: given.vpc.clone(), public: given.public, range: None, table, subnets });
        }
        let vpc = match self.before.vpc() {
            Some(vpc) => vpc.clone(),
            None => {
                let params = Params::of("CidrBlock", site::free_range(self.aws.spec)?);
                self.have(Kind::Vpc, NETWORK, Creation { call: Call::CreateVpc, params, reply: "vpc" }).await?
            }
        };
        let range = vpc.text("cidrBlock").parse().ok();
        Ok(Network { vpc: vpc.id, public: true, range, table, subnets: Mutex::default() })
    }

    /// Leads the VPC's subnets to the internet.
    pub(super) async fn route(&self, network: &Network) -> Result<()> {
        if self.subnet.is_some() {
            return Ok(());
        }
        let (gateway, table) = futures::join!(self.gateway(network), self.table(network));
        let (gateway, table) = (gateway?, table?);
        if default_route(&table.details).is_none() {
            let route = Params::of("RouteTableId", &table.id).with("DestinationCidrBlock", "0.0.0.0/0");
            self.client.ensure(Call::CreateRoute, &route.with("GatewayId", &gateway.id)).await?;
        }
        for subnet in self.before.all(Kind::Subnet) {
            self.subnet_in(network, subnet.part()).await?;
        }
        Ok(())
    }

    async fn gateway(&self, network: &Network) -> Result<Resource> {
        let creation =
            Creation { call: Call::CreateInternetGateway, params: Params::default(), reply: "internetGateway" };
        let gateway = match self.before.gateway() {
            Some(gateway) => gateway.clone(),
            None => self.have(Kind::Gateway, NETWORK, creation).await?,
        };
        if gateway.vpc().is_empty() {
            // Before the attachment, which then vouches for it.
            let vpc = Params::of("VpcId", &network.vpc);
            self.client.ensure(Call::ModifyVpcAttribute, &vpc.clone().with("EnableDnsHostnames.Value", true)).await?;
            self.client.ensure(Call::AttachInternetGateway, &vpc.with("InternetGatewayId", &gateway.id)).await?;
        }
        Ok(gateway)
    }

    async fn table<'n>(&self, network: &'n Network) -> Result<&'n Resource> {
        let params = Params::of("VpcId", &network.vpc);
        let creation = Creation { call: Call::CreateRouteTable, params, reply: "routeTable" };
        network.table.get_or_try_init(|| self.have(Kind::RouteTable, NETWORK, creation)).await
    }

    pub(super) async fn subnet_in(&self, network: &Network, zone: &str) -> Result<String> {
        let mut subnets = network.subnets.lock().await;
        if let Some(id) = subnets.get(zone) {
            return Ok(id.clone());
        }
        let range = network.range.and_then(|vpc| site::subnet_range(vpc, self.client.region(), zone));
        let range = range.ok_or_else(|| Failure::new(format!("{} can have no subnet in {zone}", network.vpc)))?;
        let params = Params::of("VpcId", &network.vpc).with("AvailabilityZone", zone).with("CidrBlock", range);
        let subnet =
            self.have(Kind::Subnet, zone, Creation { call: Call::CreateSubnet, params, reply: "subnet" }).await?;
        let table = self.table(network).await?;
        if !serves(&table.details, &subnet.id) {
            let link = Params::of("RouteTableId", &table.id).with("SubnetId", &subnet.id);
            self.client.ensure(Call::AssociateRouteTable, &link).await?;
        }
        subnets.insert(zone.into(), subnet.id.clone());
        Ok(subnet.id)
    }
}
