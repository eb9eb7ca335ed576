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

    #[inline(always)]
    fn step(&self) -> Option<Step> {
        let mut path = self.path.borrow_mut();
        let next = self.root.take().or_else(|| {
            let (parent, index) = path.last_mut()?;
            parent.child(std::mem::replace(index, *index + 1))
        });
        match next {
            Some(element) => {
                path.push((element.clone(), 0));
                Some(Step::Enter(element))
            }
            None => path.pop().map(|(element, _)| Step::Leave(element)),
        }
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
