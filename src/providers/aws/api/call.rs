//! Every call that is made to AWS. The IAM policy in the docs is tested against this list.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Protocol {
    /// A form in and XML out, at this version of the API.
    Query(&'static str),
    /// With this prefix in `X-Amz-Target`.
    Json(&'static str),
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Service {
    /// As `AWS_ENDPOINT_URL_*` and a profile's `services` know it.
    pub id: &'static str,
    /// In host names, signatures and IAM actions.
    pub prefix: &'static str,
    pub protocol: Protocol,
}

const EC2: Service = Service { id: "EC2", prefix: "ec2", protocol: Protocol::Query("2016-11-15") };
const ELB: Service = Service {
    id: "Elastic Load Balancing v2",
    prefix: "elasticloadbalancing",
    protocol: Protocol::Query("2015-12-01"),
};
const STS: Service = Service { id: "STS", prefix: "sts", protocol: Protocol::Query("2011-06-15") };
const SSM: Service = Service { id: "SSM", prefix: "ssm", protocol: Protocol::Json("AmazonSSM") };
const QUOTAS: Service =
    Service { id: "Service Quotas", prefix: "servicequotas", protocol: Protocol::Json("ServiceQuotasV20190624") };

macro_rules! calls {
    ($($service:ident: $($call:ident)+;)+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Call { $($($call),+),+ }

        impl Call {
            pub const ALL: &[Self] = &[$($(Self::$call),+),+];

            pub fn name(self) -> &'static str {
                match self { $($(Self::$call => stringify!($call)),+),+ }
            }

            pub(super) fn service(self) -> &'static Service {
                match self { $($(Self::$call)|+ => &$service),+ }
            }
        }
    };
}

calls! {
    EC2:
        DescribeImages DescribeInstanceTypes DescribeInstanceTypeOfferings
        DescribeVpcs CreateVpc ModifyVpcAttribute DeleteVpc
        DescribeInternetGateways CreateInternetGateway AttachInternetGateway DetachInternetGateway DeleteInternetGateway
        DescribeRouteTables CreateRouteTable CreateRoute AssociateRouteTable DisassociateRouteTable DeleteRouteTable
        DescribeSubnets CreateSubnet DeleteSubnet
        DescribeSecurityGroups CreateSecurityGroup DeleteSecurityGroup
        AuthorizeSecurityGroupIngress RevokeSecurityGroupIngress RevokeSecurityGroupEgress
        DescribeKeyPairs ImportKeyPair DeleteKeyPair
        DescribeInstances RunInstances StartInstances ModifyInstanceAttribute TerminateInstances
        DescribeVolumes DeleteVolume
        DescribeNetworkInterfaces DeleteNetworkInterface
        DescribeNatGateways DeleteNatGateway ReleaseAddress
        CreateTags DeleteTags;
    ELB:
        DescribeLoadBalancers CreateLoadBalancer SetSubnets CreateListener DeleteLoadBalancer
        DescribeTargetGroups CreateTargetGroup ModifyTargetGroupAttributes DeleteTargetGroup
        DescribeTargetHealth RegisterTargets DeregisterTargets
        DescribeTags AddTags RemoveTags;
    STS: GetCallerIdentity;
    SSM: GetParameter;
    QUOTAS: GetServiceQuota;
}

impl Call {
    /// As IAM spells it: `ec2:RunInstances`.
    pub fn action(self) -> String {
        format!("{}:{}", self.service().prefix, self.name())
    }

    /// These take no client token. Only a load balancer has a unique name, and that is too dear to rest on alone.
    pub(in crate::providers::aws) fn may_repeat(self) -> bool {
        !matches!(self, Self::CreateVpc | Self::CreateInternetGateway | Self::CreateLoadBalancer)
    }

    /// The parameter that asks for a further page, and the element that announces one.
    pub(super) fn paging(self) -> (&'static str, &'static str) {
        if *self.service() == ELB { ("Marker", "NextMarker") } else { ("NextToken", "nextToken") }
    }
}
