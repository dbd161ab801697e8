/// Assertions on what people read. Letter case is ignored, so that rewording a sentence's start breaks no test.
pub trait Text {
    fn has(&self, words: &str) -> &Self;
    fn lacks(&self, words: &str) -> &Self;
}

impl Text for str {
    #[track_caller]
    fn has(&self, words: &str) -> &Self {
        assert!(self.to_lowercase().contains(&words.to_lowercase()), "expected {words:?} in:\n{self}");
        self
    }

    #[track_caller]
    fn lacks(&self, words: &str) -> &Self {
        assert!(!self.to_lowercase().contains(&words.to_lowercase()), "did not expect {words:?} in:\n{self}");
        self
    }
}
