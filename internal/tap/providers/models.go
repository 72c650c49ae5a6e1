package providers

// Model inference is a read, as it is on Bedrock: asking twice costs money, but changes nothing.

// Source: https://github.com/openai/openai-python.
func openAI() Profile {
	return Profile{
		Name: "OpenAI", Hosts: []string{"api.openai.com", "*.openai.azure.com"},
		Keys: []Key{believed},
		Reads: calls("POST */completions", "POST */embeddings", "POST */responses", "POST */moderations", "POST */audio/speech",
			"POST */audio/transcriptions", "POST */audio/translations", "POST */images/generations"),
	}
}

// Source: https://github.com/anthropics/anthropic-sdk-python.
func anthropic() Profile {
	return Profile{
		Name: "Anthropic", Hosts: []string{"api.anthropic.com"},
		Keys:  []Key{believed},
		Reads: calls("POST /v1/messages", "POST /v1/messages/count_tokens"),
	}
}
