//! Makes contributions of kernels and of what the library said they were for.

use gpu_prof_core::{Collective, Exchange, GpuWork, MessageDirection, NameId, Names, Nanos};
use gpu_prof_strings::symbol;
use rustc_hash::{FxHashMap, FxHashSet};

use super::contribution::{Contribution, MatchedBy, Mismatch, Series};

#[derive(Clone, Copy)]
pub struct CommKernel {
    pub work: GpuWork,
    pub name: NameId,
    pub stack: NameId,
    pub captured_in: NameId,
}

/// What an operation's name, or a kernel's, tells.
#[derive(Clone, Copy)]
struct Told {
    exchange: Exchange,
    has_equal_sizes: bool,
    may_be_point_to_point: bool,
}

pub struct Describer<'a> {
    names: &'a Names,
    told: FxHashMap<NameId, Told>,
    captured: FxHashMap<NameId, Vec<Collective>>,
    own_ranks: FxHashMap<(NameId, usize), u32>,
    /// Whose events it is being given.
    pub party: usize,
}

impl<'a> Describer<'a> {
    pub fn new(names: &'a Names, own_ranks: FxHashMap<(NameId, usize), u32>) -> Self {
        Describer { names, told: FxHashMap::default(), captured: FxHashMap::default(), own_ranks, party: 0 }
    }

    fn told(&mut self, name: NameId) -> Told {
        let text = self.names.get(name);
        *self.told.entry(name).or_insert_with(|| Told {
            exchange: Exchange::of(text),
            has_equal_sizes: Exchange::has_equal_sizes(text),
            may_be_point_to_point: Exchange::may_be_point_to_point(&symbol::base_name(text)),
        })
    }

    pub fn of_call(&mut self, record: &Collective) -> Contribution {
        let &Collective { span, thread, call, stack, correlation, posted_before_ns, .. } = record;
        let posted = span.start.saturating_sub_unsigned(posted_before_ns).max(Nanos::MIN / 4);
        let own =
            Contribution { span, posted, correlation, lane: thread, call, stack, devices: 1, ..Default::default() };
        self.described(own, record, None)
    }

    /// For a node of a graph, or a kernel that no record tells of.
    pub fn of_lone_kernel(&mut self, kernel: CommKernel, out: &mut Vec<Contribution>) {
        let names = self.names;
        let records = self.captured.remove(&kernel.captured_in).unwrap_or_else(|| {
            let all = names.captured_in(kernel.captured_in).collectives();
            all.map(|own| own.values.collective(own.operation, |name| names.find(name).unwrap_or_default())).collect()
        });
        self.of_kernels(&[kernel], &records, out);
        self.captured.insert(kernel.captured_in, records);
    }

    /// A group of calls is fused into the same kernels. Its first collective stands for it, unless it has only messages.
    pub fn of_kernels(&mut self, kernels: &[CommKernel], records: &[Collective], out: &mut Vec<Contribution>) {
        let Some(&CommKernel { work, name, stack, captured_in }) = kernels.first() else { return };
        let span = kernels.iter().fold(work.span, |span, own| span.union(own.work.span));
        let devices = FxHashSet::from_iter(kernels.iter().map(|own| own.work.queue.device)).len() as u16;
        let (posted, correlation, lane) = (span.start, work.correlation, work.queue.device);
        let mut own =
            Contribution { span, posted, correlation, lane, kernel: name, stack, devices, ..Default::default() };
        let is_replayed = captured_in != NameId(0);
        let Some(first) = records.iter().min_by_key(|own| (self.told(own.operation).exchange, own.sequence)) else {
            let told = self.told(name);
            // An all-to-all runs as NCCL's kernel for sends and receives, so only a root can be told from a name.
            own.exchange = if told.exchange == Exchange::Rooted { told.exchange } else { Exchange::AllWithAll } as u8;
            (own.operation, own.may_be_point_to_point) = (name, told.may_be_point_to_point.into());
            own.series = Series::new(MatchedBy::KernelName, name, None, 0);
            own.set_sequence(None);
            own.set_bytes(None);
            return out.push(own);
        };
        let message = |record: &Collective| {
            let own_rank = record.own_rank.or_else(|| self.own_ranks.get(&(record.communicator, self.party)).copied());
            Some(Collective { own_rank, ..*record }).filter(|own| ends_of(own).is_some())
        };
        if let Some(mut messages) = records.iter().map(message).collect::<Option<Vec<_>>>() {
            messages.retain(|own| own.peer != own.own_rank);
            own.sharers = messages.len().try_into().unwrap_or(u16::MAX);
            return out.extend(
                messages.iter().map(|record| self.described(own, record, record.sequence.filter(|_| is_replayed))),
            );
        }
        let bytes = records.iter().try_fold(0u64, |sum, own| sum.checked_add(own.bytes?));
        let whole = Collective { bytes: bytes.map(|bytes| bytes / u64::from(devices)), peer: None, ..*first };
        let mut own = self.described(own, &whole, first.sequence.filter(|_| is_replayed));
        // Ranks may group their calls differently.
        own.has_equal_sizes &= u32::from(records.len() == 1);
        if own.mismatch == 0 && records.iter().any(|other| other.communicator != first.communicator) {
            (own.series, own.mismatch) =
                (Series::new(MatchedBy::Nothing, NameId(0), None, 0), Mismatch::Ambiguous as u8);
        }
        out.push(own);
    }

    /// `captured_at` is the sequence of a node, whose replays are matched by their order.
    fn described(&mut self, own: Contribution, record: &Collective, captured_at: Option<u64>) -> Contribution {
        let &Collective { operation, communicator, sequence, direction, .. } = record;
        let (told, ends) = (self.told(operation), ends_of(record));
        let exchange = if direction == MessageDirection::None { told.exchange } else { Exchange::PointToPoint };
        let mismatch = match exchange {
            Exchange::PointToPoint if ends.is_none() => Mismatch::PeerUnknown as u8,
            _ if own.is_on_host() && sequence.is_none() => Mismatch::Unnumbered as u8,
            _ => 0,
        };
        let series = match captured_at {
            _ if mismatch != 0 => Series::new(MatchedBy::Nothing, NameId(0), None, 0),
            _ if communicator == NameId::default() => Series::new(MatchedBy::KernelName, own.kernel, None, 0),
            Some(sequence) => Series::new(MatchedBy::Order, communicator, ends, sequence.saturating_add(1)),
            None if sequence.is_none() => Series::new(MatchedBy::Order, communicator, None, 0),
            None => Series::new(MatchedBy::Sequence, communicator, ends, record.tag.unwrap_or(0).into()),
        };
        let mut own = Contribution {
            series,
            operation,
            communicator,
            ranks: record.ranks.unwrap_or(0),
            exchange: exchange as u8,
            direction: direction as u8,
            mismatch,
            has_equal_sizes: told.has_equal_sizes.into(),
            ..own
        };
        own.set_sequence(sequence);
        own.set_bytes(record.bytes);
        own
    }
}

/// The sender and the receiver of a message that can be matched.
fn ends_of(record: &Collective) -> Option<[u32; 2]> {
    let (own, peer, _) = (record.own_rank?, record.peer?, record.sequence?);
    match record.direction {
        MessageDirection::Send => Some([own, peer]),
        MessageDirection::Receive => Some([peer, own]),
        MessageDirection::None => None,
    }
}
