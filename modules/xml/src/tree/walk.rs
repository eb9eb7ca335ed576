//! Walking a tree in document order.

use scoria_object::builtin::mixins::self_iterator;
use scoria_object::prelude::*;

use super::element::Element;

#[class(name = "_elementtree._element_iterator", methods(walk_methods, self_iterator))]
pub struct Walk {
    head: Object,
    /// Until it has been visited.
    root: OptField<Ref<Element>>,
    /// The elements that are open, each with the index of its next child.
    path: RefCell<Vec<(Ref<Element>, usize)>>,
    tag: Option<Value>,
    gives_text: bool,
}

enum Step {
    Enter(Ref<Element>),
    Leave(Ref<Element>),
}

impl Walk {
    pub fn new(root: &Element, tag: Option<Value>, gives_text: bool) -> Ref<Self> {
        Self { head: Object::NEW, root: OptField::new(root.to_ref()), path: RefCell::default(), tag, gives_text }
            .create()
    }

    /// Whether the element's tag is a string other than the one that is wanted.
    #[inline(always)]
    fn plainly_skips(&self, element: &Element) -> bool {
        let (own, wanted) = (element.tag.get(), self.tag.as_ref().and_then(Value::downcast_exact::<Str>));
        own.downcast_exact::<Str>().zip(wanted).is_some_and(|(own, wanted)| own.hash() != wanted.hash())
    }

    #[inline(always)]
    fn step(&self) -> Option<Step> {
        let mut path = self.path.borrow_mut();
        let mut next = self.root.take();
        while next.is_none() {
            let (parent, index) = path.last_mut()?;
            let Some(child) = parent.child(std::mem::replace(index, *index + 1)) else {
                return path.pop().map(|(element, _)| Step::Leave(element));
            };
            // A leaf that is not given out cannot gain children meanwhile.
            next = Some(child).filter(|child| child.len() > 0 || !self.plainly_skips(child));
        }
        path.extend(next.clone().map(|element| (element, 0)));
        next.map(Step::Enter)
    }
}

#[methods]
mod walk_methods {
    #[slot]
    fn __next__(vm: &Vm, walk: &Walk) -> PyResult<Option<Value>> {
        while let Some(step) = walk.step() {
            let text = match (step, &walk.tag) {
                (Step::Enter(element), _) if walk.gives_text => {
                    // A comment or an instruction has its factory for a tag, and its text is no part of the document's.
                    if !element.tag.is_none() && !element.tag.get().is_a::<Str>() {
                        continue;
                    }
                    element.text.get()
                }
                (Step::Leave(element), _) if walk.gives_text && !walk.path.borrow().is_empty() => element.tail.get(),
                (Step::Enter(element), Some(tag)) if !element.has_tag(vm, tag)? => continue,
                (Step::Enter(element), _) => return Ok(Some(element.into())),
                (Step::Leave(_), _) => continue,
            };
            if vm.truth(&text)? {
                return Ok(Some(text));
            }
        }
        Ok(None)
    }
}
