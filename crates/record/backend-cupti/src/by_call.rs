//! A value for some of the runtime's and the driver's calls. A callback looks in several of these with cold caches, so each is
//! a plain list, of which it touches one line.

use gpu_prof_core::ApiLayer;

use crate::ffi::Call;

pub struct ByCall<T>(Vec<[Option<T>; 2]>);

impl<T: Copy> ByCall<T> {
    #[inline]
    pub fn get(&self, (layer, id): Call) -> Option<T> {
        self.0.get(id as usize)?[layer as usize]
    }

    #[inline]
    pub fn has(&self, call: Call) -> bool {
        self.get(call).is_some()
    }

    pub fn all(&self) -> impl Iterator<Item = (Call, T)> {
        let calls = (0..self.0.len() as u32).flat_map(|id| [(ApiLayer::Runtime, id), (ApiLayer::Driver, id)]);
        calls.filter_map(|call| Some((call, self.get(call)?)))
    }

    pub fn calls(&self) -> impl Iterator<Item = Call> {
        self.all().map(|own| own.0)
    }
}

impl<T: Copy> FromIterator<(Call, T)> for ByCall<T> {
    fn from_iter<All: IntoIterator<Item = (Call, T)>>(all: All) -> Self {
        let mut list = Vec::new();
        for ((layer, id), value) in all {
            list.resize(list.len().max(id as usize + 1), [None; 2]);
            list[id as usize][layer as usize] = Some(value);
        }
        ByCall(list)
    }
}

impl FromIterator<Call> for ByCall<()> {
    fn from_iter<All: IntoIterator<Item = Call>>(all: All) -> Self {
        all.into_iter().map(|call| (call, ())).collect()
    }
}
