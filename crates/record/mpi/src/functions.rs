//! The functions that are heard, and where each has its arguments. Positions count from 0.

/// That of `MPI_Sendrecv`.
pub const MOST_ARGUMENTS: usize = 12;

pub struct Function {
    /// Without `_c`.
    pub name: String,
    /// It is the `_c` form, whose counts have 64 bits.
    pub is_large: bool,
    pub arguments: usize,
    pub kind: Kind,
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// The status or the request is its last argument.
    Transfer {
        what: Transfer,
        comm: usize,
        mode: Mode,
    },
    /// Its arguments begin with the source, the tag and the communicator, and end with the status.
    Probe {
        flag: Option<usize>,
        message: Option<usize>,
    },
    /// Of a message that a probe has taken.
    MatchedReceive {
        is_blocking: bool,
    },
    Start(Requests),
    /// A test that has a `flag`, or a wait. The statuses are its last argument.
    Complete {
        requests: Requests,
        flag: Option<usize>,
        is_blocking: bool,
    },
    Cancel,
    FreeRequest,
    /// The parent is its first argument.
    Create {
        new: usize,
        by: Creators,
    },
    FreeCommunicator,
    Finalize,
    Abort,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Blocking,
    Nonblocking,
    Persistent,
}

#[derive(Clone, Copy)]
pub enum Transfer {
    Messages {
        send: Option<Message>,
        receive: Option<Message>,
    },
    /// A root comes just before the communicator.
    Collective {
        share: Share,
        is_rooted: bool,
        is_of_all: bool,
    },
}

#[derive(Clone, Copy)]
pub struct Message {
    /// The datatype follows it.
    pub count: usize,
    /// The tag follows it.
    pub peer: usize,
}

/// How many bytes one rank has in a collective.
#[derive(Clone, Copy)]
pub enum Share {
    Nothing,
    Unknown,
    Always(Amount),
    /// The second holds where that buffer is `MPI_IN_PLACE`.
    Unless(Amount, usize, Amount),
}

/// Each has the position of a count, or of an array of them, and that of the datatype.
#[derive(Clone, Copy)]
pub enum Amount {
    Once(usize, usize),
    ForEachRank(usize, usize),
    OwnOfArray(usize, usize),
    SumOfArray(usize, usize),
    /// The datatypes are an array too.
    SumOfArrays(usize, usize),
}

/// Which requests a call is about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Requests {
    /// The first argument points to it. For the others that is a count, and the second is the array.
    One,
    All,
    /// The third argument gets its index.
    Any,
    /// The third argument gets how many, and the fourth their indices.
    Some,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Creators {
    /// All ranks of the parent, who get a copy of it. The copy may not be ready to be asked anything.
    AllForCopy,
    /// All ranks of the parent, who get communicators that share no rank, or none.
    All,
    /// Only the ranks of the new one.
    Members,
    /// The two groups of a new intercommunicator, each with its own parent.
    TwoGroups,
}

const FIRST: Message = Message { count: 1, peer: 3 };

/// Each with the position of its communicator.
const MESSAGES: [(&str, usize, Option<Message>, Option<Message>); 7] = [
    ("Send", 5, Some(FIRST), None),
    ("Bsend", 5, Some(FIRST), None),
    ("Ssend", 5, Some(FIRST), None),
    ("Rsend", 5, Some(FIRST), None),
    ("Recv", 5, None, Some(FIRST)),
    ("Sendrecv", 10, Some(FIRST), Some(Message { count: 6, peer: 8 })),
    ("Sendrecv_replace", 7, Some(FIRST), Some(Message { count: 1, peer: 5 })),
];

const ROOTED: [&str; 6] = ["Bcast", "Reduce", "Gather", "Gatherv", "Scatter", "Scatterv"];

const COLLECTIVES: [(&str, usize, Share); 22] = {
    use Amount::{ForEachRank, Once, OwnOfArray, SumOfArray, SumOfArrays};
    use Share::{Always, Nothing, Unknown, Unless};
    [
        ("Barrier", 0, Nothing),
        ("Bcast", 4, Always(Once(1, 2))),
        ("Reduce", 6, Always(Once(2, 3))),
        ("Allreduce", 5, Always(Once(2, 3))),
        ("Scan", 5, Always(Once(2, 3))),
        ("Exscan", 5, Always(Once(2, 3))),
        ("Reduce_scatter_block", 5, Always(Once(2, 3))),
        ("Reduce_scatter", 5, Always(OwnOfArray(2, 3))),
        ("Gather", 7, Unless(Once(1, 2), 0, Once(4, 5))),
        ("Gatherv", 8, Unless(Once(1, 2), 0, OwnOfArray(4, 6))),
        ("Allgather", 6, Unless(Once(1, 2), 0, Once(4, 5))),
        ("Allgatherv", 7, Unless(Once(1, 2), 0, OwnOfArray(4, 6))),
        ("Scatter", 7, Unless(Once(4, 5), 3, Once(1, 2))),
        ("Scatterv", 8, Unless(Once(5, 6), 4, OwnOfArray(1, 3))),
        ("Alltoall", 6, Unless(ForEachRank(1, 2), 0, ForEachRank(4, 5))),
        ("Alltoallv", 8, Unless(SumOfArray(1, 3), 0, SumOfArray(5, 7))),
        ("Alltoallw", 8, Unless(SumOfArrays(1, 3), 0, SumOfArrays(5, 7))),
        ("Neighbor_allgather", 6, Always(Once(1, 2))),
        ("Neighbor_allgatherv", 7, Always(Once(1, 2))),
        ("Neighbor_alltoall", 6, Unknown),
        ("Neighbor_alltoallv", 8, Unknown),
        ("Neighbor_alltoallw", 8, Unknown),
    ]
};

const fn wait(requests: Requests) -> Kind {
    Kind::Complete { requests, flag: None, is_blocking: true }
}

const fn test(requests: Requests, flag: Option<usize>) -> Kind {
    Kind::Complete { requests, flag, is_blocking: false }
}

const fn create(new: usize, by: Creators) -> Kind {
    Kind::Create { new, by }
}

/// Each with how many arguments it has.
const OTHERS: [(&str, usize, Kind); 37] = [
    ("Probe", 4, Kind::Probe { flag: None, message: None }),
    ("Iprobe", 5, Kind::Probe { flag: Some(3), message: None }),
    ("Mprobe", 5, Kind::Probe { flag: None, message: Some(3) }),
    ("Improbe", 6, Kind::Probe { flag: Some(3), message: Some(4) }),
    ("Mrecv", 5, Kind::MatchedReceive { is_blocking: true }),
    ("Imrecv", 5, Kind::MatchedReceive { is_blocking: false }),
    ("Start", 1, Kind::Start(Requests::One)),
    ("Startall", 2, Kind::Start(Requests::All)),
    ("Wait", 2, wait(Requests::One)),
    ("Waitall", 3, wait(Requests::All)),
    ("Waitany", 4, wait(Requests::Any)),
    ("Waitsome", 5, wait(Requests::Some)),
    ("Test", 3, test(Requests::One, Some(1))),
    ("Testall", 4, test(Requests::All, Some(2))),
    ("Testany", 5, test(Requests::Any, Some(3))),
    ("Testsome", 5, test(Requests::Some, None)),
    ("Cancel", 1, Kind::Cancel),
    ("Request_free", 1, Kind::FreeRequest),
    ("Comm_dup", 2, create(1, Creators::AllForCopy)),
    ("Comm_dup_with_info", 3, create(2, Creators::AllForCopy)),
    ("Comm_idup", 3, create(1, Creators::AllForCopy)),
    ("Comm_idup_with_info", 4, create(2, Creators::AllForCopy)),
    ("Comm_split", 4, create(3, Creators::All)),
    ("Comm_split_type", 5, create(4, Creators::All)),
    ("Comm_create", 3, create(2, Creators::All)),
    ("Comm_create_group", 4, create(3, Creators::Members)),
    ("Cart_create", 6, create(5, Creators::All)),
    ("Cart_sub", 3, create(2, Creators::All)),
    ("Graph_create", 6, create(5, Creators::All)),
    ("Dist_graph_create", 9, create(8, Creators::All)),
    ("Dist_graph_create_adjacent", 10, create(9, Creators::All)),
    ("Intercomm_create", 6, create(5, Creators::TwoGroups)),
    ("Intercomm_merge", 3, create(2, Creators::All)),
    ("Comm_free", 1, Kind::FreeCommunicator),
    ("Comm_disconnect", 1, Kind::FreeCommunicator),
    ("Finalize", 0, Kind::Finalize),
    ("Abort", 2, Kind::Abort),
];

impl Function {
    /// Every form of each, of which a library has only some.
    pub fn all() -> Vec<Function> {
        let messages = MESSAGES.map(|(name, comm, send, receive)| (name, comm, Transfer::Messages { send, receive }));
        let collectives = COLLECTIVES.map(|(name, comm, share)| {
            let (is_rooted, is_of_all) = (ROOTED.contains(&name), !name.starts_with("Neighbor"));
            (name, comm, Transfer::Collective { share, is_rooted, is_of_all })
        });
        let transfers = messages.into_iter().chain(collectives).flat_map(|(name, comm, what)| {
            let has_status = usize::from(matches!(what, Transfer::Messages { receive: Some(_), .. }));
            let has_info = usize::from(matches!(what, Transfer::Collective { .. }));
            [
                (name.to_owned(), has_status, Mode::Blocking),
                (format!("I{}", name.to_lowercase()), 1, Mode::Nonblocking),
                (format!("{name}_init"), has_info + 1, Mode::Persistent),
            ]
            .map(|(name, after, mode)| (name, comm + 1 + after, Kind::Transfer { what, comm, mode }))
        });
        let all = transfers.chain(OTHERS.map(|(name, arguments, kind)| (name.to_owned(), arguments, kind)));
        let sizes = |(name, arguments, kind): (String, usize, Kind)| {
            [false, true].map(|is_large| Function { name: format!("MPI_{name}"), is_large, arguments, kind })
        };
        all.flat_map(sizes).collect()
    }

    pub fn symbol(&self) -> String {
        format!("P{}{}", self.name, if self.is_large { "_c" } else { "" })
    }
}

impl Kind {
    /// It returns at once, and mostly finds nothing.
    pub fn is_poll(&self) -> bool {
        matches!(self, Kind::Complete { is_blocking: false, .. } | Kind::Probe { flag: Some(_), .. })
    }

    /// It may wait for another rank.
    pub fn is_blocking(&self) -> bool {
        match *self {
            Kind::Transfer { mode, .. } => mode == Mode::Blocking,
            Kind::Probe { flag, .. } => flag.is_none(),
            Kind::MatchedReceive { is_blocking } | Kind::Complete { is_blocking, .. } => is_blocking,
            Kind::Create { .. } | Kind::Finalize => true,
            Kind::Start(_) | Kind::Cancel | Kind::FreeRequest | Kind::FreeCommunicator | Kind::Abort => false,
        }
    }
}
