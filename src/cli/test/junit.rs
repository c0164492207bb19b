//! The results of `usher test` as JUnit XML.
//!
//! HTML's escapes are XML's too, and `safe` takes out the control characters that XML cannot hold.

use maud::{Markup, html};

use super::suite::SuiteResult;
use crate::cli::terminal::{safe, safe_lines};

/// The report of a run, or of the error that stopped it.
pub fn report(suites: Result<&[SuiteResult], &anyhow::Error>) -> String {
    let report = suites.map_or_else(of_error, of_results).into_string();
    format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{report}\n")
}

fn of_results(suites: &[SuiteResult]) -> Markup {
    html! {
        testsuites name="usher" {
            @for suite in suites {
                @let file = safe(&suite.file).to_string();
                testsuite name=(file) tests=(suite.cases.len()) failures=(suite.failures()) {
                    @for case in &suite.cases {
                        testcase name=(safe(&case.name)) classname=(file) file=(file) line=(case.line) {
                            @if let Some(first) = case.mismatches.first() {
                                failure message=(safe(&first.summary)) {
                                    @for each in &case.mismatches {
                                        (safe(&each.summary)) "\n" (safe_lines(&each.diff))
                                    }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn of_error(error: &anyhow::Error) -> Markup {
    html! {
        testsuites name="usher" {
            testsuite name="usher" tests="1" failures="0" errors="1" {
                testcase name="the tests can be run" classname="usher" {
                    error message="bad input" { (safe_lines(format!("{error:#}"))) }
                }
            }
        }
    }
}
