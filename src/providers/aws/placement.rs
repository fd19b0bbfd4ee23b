//! The zones to try for each new node, best first.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::inventory::Inventory;
use super::order::{Order, instance_type};
use super::resource::Kind;
use super::site::{GivenSubnet, needs_one_zone, zone_number};
use crate::failure::{Failure, Result};
use crate::spec::{Node, Role, Spec};

pub(super) struct Placement<'a> {
    pub spec: &'a Spec,
    pub region: &'a str,
    pub subnet: Option<&'a GivenSubnet>,
    pub inventory: &'a Inventory,
    /// By pool, for those with a node to launch.
    pub orders: &'a BTreeMap<String, Rc<Order>>,
}

impl Placement<'_> {
    /// Never empty.
    pub fn zones(&self, node: &Node, order: &Order) -> Result<Vec<String>> {
        let in_use: Vec<&str> = self.inventory.all(Kind::Instance).map(|instance| instance.zone()).collect();
        let offers = |zone: &str| self.orders.values().filter(|order| order.zones.contains(zone)).count();
        let (together, name) = (needs_one_zone(self.spec), instance_type(&node.pool));
        let fits = |zone: &&String| match (self.subnet, in_use.first()) {
            (Some(subnet), _) => **zone == subnet.zone,
            (None, Some(taken)) if together => zone == taken,
            _ => zone_number(self.region, zone).is_some() && (!together || offers(zone) == self.orders.len()),
        };
        let mut zones: Vec<String> = order.zones.iter().filter(fits).cloned().collect();
        if zones.is_empty() {
            let offered = Vec::from_iter(order.zones.iter().map(String::as_str)).join(", ");
            let what = match self.subnet {
                Some(subnet) => format!("{name} is not offered in {}, the zone of {}", subnet.zone, subnet.id),
                None if together => format!("`cni: bridge` needs all nodes in one zone, and {name} is not in theirs"),
                None => format!("no ordinary zone of {} offers {name}", self.region),
            };
            return Err(Failure::usage(what)
                .cause(format!("it is offered in {offered}"))
                .cure("choose another `instanceType`, or a `subnet` in a zone that offers every type"));
        }
        // Traffic between zones is billed, so nodes stay together; but a quorum should outlive a zone.
        zones.sort_by_key(|zone| (Reverse(offers(zone)), !in_use.contains(&zone.as_str())));
        if matches!(node.pool.role, Role::ControlPlane | Role::Etcd) && !together {
            self.spread(node, &mut zones);
        }
        Ok(zones)
    }

    /// The zones with the fewest of its peers come first, and new peers take them in turn.
    fn spread(&self, node: &Node, zones: &mut [String]) {
        let peers: Vec<Node> = self.spec.nodes().into_iter().filter(|peer| peer.pool.role == node.pool.role).collect();
        let instance = |peer: &Node| self.inventory.find(Kind::Instance, &peer.name);
        zones.sort_by_key(|zone| peers.iter().filter_map(instance).filter(|found| found.zone() == zone).count());
        let turn = peers.iter().filter(|peer| instance(peer).is_none()).position(|peer| peer.name == node.name);
        zones.rotate_left(turn.unwrap_or(0) % zones.len());
    }
}
