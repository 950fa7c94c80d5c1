//! What a caller is told of an answer that cannot be used.

use atf_domain::{Api, Category, Failure};

pub(crate) fn surprising(api: Api, cause: impl std::fmt::Display) -> Failure {
    let message = format!(
        "The {} system gave an answer that cannot be used. This does not mean that nothing is \
         there. Tell the user, or try again later.",
        api.system()
    );
    Failure::new(Category::UpstreamError, message).because(format!("{api}: {cause}"))
}
